// Verifies an example record with the npm library, from a folder that has it installed.
//   node library.mjs EVIDENCE_FOLDER
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { verify } from "counterfoil-verify";

/** @param {string} name */
const read = (name) => readFileSync(join(process.argv[2], name));
const evidence = {
  record: read("official-seller.json"),
  bundle: read("official-seller.sigstore.json"),
  seal: read("official-seller.seal"),
  keys: [read("signer.pub")],
  validators: [read("validator.txt").toString().trim()],
};

const report = await verify(evidence);
assert.deepEqual([report.result, report.conformant, report.signerTrusted], ["verified", true, true]);
const edited = evidence.record.toString().replace("/resource", "/other");
assert.equal((await verify({ ...evidence, record: edited })).result, "refuted");
assert.equal((await verify({ ...evidence, seal: null })).result, "inconclusive");
console.log("The library verifies a true record, and refutes an edited one.");
