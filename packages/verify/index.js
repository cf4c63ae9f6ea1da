// The verify core as a library. scripts/dist adds core.js and generated/ from crates/cli/page.
import { start } from "./core.js";
import packed from "./generated/verifier.js";

/** @type {ReturnType<typeof start> | undefined} */
let verifier;

/**
 * @param {string} what
 * @param {import("./index.js").Content | undefined} content
 * @returns {Uint8Array}
 */
function bytesOf(what, content) {
  if (typeof content === "string") return new TextEncoder().encode(content);
  if (content instanceof ArrayBuffer) return new Uint8Array(content);
  if (ArrayBuffer.isView(content)) return new Uint8Array(content.buffer, content.byteOffset, content.byteLength);
  throw new TypeError(`${what} must be the contents of a file: a string, a Uint8Array or an ArrayBuffer.`);
}

/**
 * @param {import("./core.js").NamedFile[]} files
 * @param {import("./index.js").Trust} trust
 */
async function reports(files, { keys = [], trustedRoot, ...choices }) {
  if (!Array.isArray(keys)) throw new TypeError("keys must be an array.");
  const keyFiles = keys.map((key, place) => ({ name: `key-${place + 1}.pub`, bytes: bytesOf("Each key", key) }));
  const root = trustedRoot == null ? undefined : new TextDecoder().decode(bytesOf("trustedRoot", trustedRoot));
  const ask = await (verifier ??= start(packed));
  const found = await ask("reports", [...files, ...keyFiles], { ...choices, trustedRoot: root });
  return /** @type {import("./index.js").Report[]} */ (found);
}

/** @type {typeof import("./index.js").verify} */
export async function verify({ record, bundle, seal, ...trust }) {
  const files = [{ name: "record.json", bytes: bytesOf("record", record) }];
  if (bundle != null) files.push({ name: "record.sigstore.json", bytes: bytesOf("bundle", bundle) });
  if (seal != null) files.push({ name: "record.seal", bytes: bytesOf("seal", seal) });
  return (await reports(files, trust))[0];
}

/** @type {typeof import("./index.js").verifyZip} */
export async function verifyZip({ zip, ...trust }) {
  return reports([{ name: "evidence.zip", bytes: bytesOf("zip", zip) }], trust);
}
