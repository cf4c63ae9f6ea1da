// Starts the verify core. The page and the npm library share this file.
import { bindings } from "./generated/bindings.js";

/**
 * @typedef {{ name: string, bytes: Uint8Array }} NamedFile
 * @typedef {"reports" | "view"} Question
 * @typedef {(question: Question, files: Iterable<NamedFile>, choices: object) => Promise<unknown>} Core
 */

/**
 * @param {string} packed The WebAssembly, gzipped and in base64.
 * @returns {Promise<Core>}
 */
export async function start(packed) {
  const gzip = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const wasm = new Blob([gzip]).stream().pipeThrough(new DecompressionStream("gzip"));
  const module = await WebAssembly.compile(await new Response(wasm).arrayBuffer());

  // Each question has an instance of its own, so that a trap or a large file spoils no other.
  return async (question, files, choices) => {
    const core = /** @type {any} */ (bindings());
    await core({ module_or_path: module });
    const reader = core.Reader.empty();
    try {
      for (const { name, bytes } of files) reader.add(name, bytes);
      return JSON.parse(reader[question](JSON.stringify(choices)));
    } catch (cause) {
      if (typeof cause === "string") throw new TypeError(cause, { cause });
      throw new Error("The verifier stopped on these files, which says nothing about them. Try `counterfoil verify`.", { cause });
    }
  };
}
