// The litesvm package and two of its dependencies, from wherever the user installed it.
import { createRequire } from "node:module";
import { delimiter, dirname, join } from "node:path";

/** The current project, the project or prefix of each folder on PATH, and Node's own prefix. */
function locate() {
  const programs = [...(process.env.PATH ?? "").split(delimiter).filter(Boolean), dirname(process.execPath)];
  const paths = [process.cwd(), ...programs.map((folder) => join(folder, "..", "lib"))];
  try {
    return createRequire(import.meta.url).resolve("litesvm", { paths });
  } catch {
    console.error("the litesvm package is not installed; run `npm install --global litesvm`");
    process.exit(1);
  }
}

const entry = locate();
const require = createRequire(entry);

/**
 * @param {string} name
 * @returns {any}
 */
function load(name) {
  try {
    return require(name);
  } catch (error) {
    const [cause] = String(error).split("\n");
    console.error(`${entry} does not load (${cause}); install litesvm 1.6 or later`);
    process.exit(1);
  }
}

/** @type {typeof import("litesvm")} */
export const litesvm = load(entry);
/** @type {typeof import("@solana/kit")} */
export const kit = load("@solana/kit");
/** @type {typeof import("@solana-program/token")} */
export const token = load("@solana-program/token");
