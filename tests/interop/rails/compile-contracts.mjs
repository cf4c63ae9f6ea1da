// Prints the runtime bytecode of contracts/evm. After changing a contract:
//
//   node tests/interop/rails/compile-contracts.mjs > crates/localnet/src/evm/contracts.json
import { readFileSync, readdirSync } from "node:fs";
import solc from "solc";

const folder = new URL("../../../contracts/evm/", import.meta.url);
/** @type {(file: string) => [string, {content: string}]} */
const source = (file) => [file, { content: readFileSync(new URL(file, folder), "utf8") }];
const input = {
  language: "Solidity",
  // Without metadata the bytes depend on the code and the compiler's version alone.
  settings: {
    evmVersion: "paris",
    metadata: { appendCBOR: false, bytecodeHash: "none" },
    optimizer: { enabled: true, runs: 200 },
    outputSelection: { "*": { "*": ["evm.deployedBytecode.object"] } },
  },
  sources: Object.fromEntries(readdirSync(folder).map(source)),
};

/** @type {{errors?: {formattedMessage: string}[], contracts: Record<string, Record<string, any>>}} */
const output = JSON.parse(solc.compile(JSON.stringify(input)));
if (output.errors?.length) {
  throw new Error(output.errors.map((error) => error.formattedMessage).join("\n"));
}
const code = ["Multicall", "Permit2", "Proxy", "Token"].map((name) => [
  name,
  `0x${output.contracts[`${name}.sol`][name].evm.deployedBytecode.object}`,
]);
console.log(JSON.stringify(Object.fromEntries(code), null, 2));
