// For the page and the npm packages. The linter is installed in tests/interop.
const installed = require("node:module").createRequire(`${__dirname}/../tests/interop/`);
const globals = installed("globals");

module.exports = [
  { ignores: ["**/generated/"] },
  installed("@eslint/js").configs.recommended,
  { files: ["crates/cli/page/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["packages/**/*.js"], languageOptions: { globals: globals.node } },
];
