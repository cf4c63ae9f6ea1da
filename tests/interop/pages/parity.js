// Puts records to verify.html and to `counterfoil verify --offline`, and compares the two reports.
//
//   node parity.js [--limit MS] PAGE.html COUNTERFOIL FOLDER...
//
// Each folder in a FOLDER is a release, with expected.json, or a case that the tests kept, with
// case.txt. With --limit, it also fails if the page takes longer than that over a record, other
// than one that was built to be as large as the limits allow.
/* global document, window, MutationObserver */
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { isDeepStrictEqual, parseArgs } from "node:util";
import { launch, open } from "./reader.js";

/** @typedef {{ folder: string, args: string[] }} Case */

const TEXT_FIELDS = {
  identity: "identity",
  issuer: "issuer",
  "trust-validator": "validator",
  "seller-key": "seller-key",
  "max-ledgers": "max-ledgers",
  "min-catalogue": "min-catalogue",
};
const OVERSIZED = /^verify\.(limits\.|chains\.a_range_of_150_ledgers)/;
const FLAGS = Object.fromEntries([
  ...["key", "trusted-root", ...Object.keys(TEXT_FIELDS)].map((flag) => [flag, { type: "string", multiple: true, default: [] }]),
  ["require-log", { type: "boolean", default: false }],
]);

/** @param {string} folder @returns {Case[]} */
function casesIn(folder) {
  const read = (/** @type {string} */ name) => JSON.parse(readFileSync(join(folder, name), "utf8"));
  if (existsSync(join(folder, "case.txt"))) return [{ folder, args: read("case.txt") }];
  if (!existsSync(join(folder, "expected.json"))) return [];
  return read("expected.json").flatMap(({ record, validator }) => [
    { folder, args: [record, "--key", "signer.pub", "--trust-validator", validator] },
    { folder, args: [record] },
  ]);
}

/** @param {Case} one */
function inputs({ folder, args }) {
  const { values, positionals } = parseArgs({ args, options: FLAGS, allowPositionals: true });
  const beside = positionals.flatMap((name) => [".seal", ".sigstore.json"].map((ending) => name.replace(/\.json$/, "") + ending));
  const paths = (/** @type {string[]} */ names) => names.map((name) => join(folder, name)).filter(existsSync);
  return { values, files: paths([...beside, ...values.key, ...positionals]), root: paths(values["trusted-root"]) };
}

/** The reports, or none if the command refuses a flag. @param {Case} one */
function byCommand({ folder, args }) {
  const options = { cwd: folder, encoding: "utf8", env: {}, maxBuffer: 1 << 28 };
  const { stdout, error } = spawnSync(counterfoil, ["verify", "--offline", "--json", ...args], options);
  if (error) throw error;
  if (/^\{\s*"error":/.test(stdout)) return [];
  return stdout.split("\n").filter(Boolean).map((line) => JSON.parse(line));
}

/** @param {Case} one */
async function byPage(one) {
  const { values, files, root } = inputs(one);
  const texts = Object.entries(TEXT_FIELDS).map(([flag, id]) => [id, values[flag].join(" ")]);
  await page.evaluate(([texts, requireLog]) => {
    document.getElementById("clear").click();
    for (const [id, text] of texts) document.getElementById(id).value = text;
    document.getElementById("require-log").checked = requireLog;
  }, [texts, values["require-log"]]);
  if (root.length) await page.setInputFiles("#root", root);
  await settled();
  await page.setInputFiles("#pick", files);
  await settled();
  return page.evaluate(() => ({
    milliseconds: window.milliseconds,
    status: document.getElementById("status").textContent,
    refused: [...document.querySelectorAll("#files .trouble")].some((file) => file.textContent.includes("cannot be used")),
    reports: [...document.querySelectorAll(".json pre")].map((json) => JSON.parse(json.textContent)),
  }));
}

/** Times the page from the moment that it is given files to the moment that it has its result. */
function startClock() {
  const main = document.querySelector("main");
  let start = 0;
  document.addEventListener("change", () => (start = performance.now()), true);
  new MutationObserver(() => (window.milliseconds = performance.now() - start)).observe(main, { attributes: true });
}

const { values: flags, positionals } = parseArgs({ options: { limit: { type: "string" } }, allowPositionals: true });
const [pageFile, counterfoil, ...parents] = positionals.map((path) => resolve(path));
const folders = parents.flatMap((parent) => readdirSync(parent).map((name) => join(parent, name)));

// Tests often verify the same files twice: once against an RPC, and once from the seal.
const distinct = new Map();
for (const one of folders.flatMap(casesIn)) {
  const hash = createHash("sha256").update(one.args.join("\n"));
  for (const file of inputs(one).files) hash.update(readFileSync(file));
  distinct.set(hash.digest("hex"), one);
}

const browser = await launch();
const { page, faults, settled } = await open(browser, pageFile);
await page.evaluate(startClock);
const [times, results] = [[], { verified: 0, inconclusive: 0, refuted: 0 }];
let [differ, slow, slowestOversized] = [0, 0, 0];
for (const one of distinct.values()) {
  const [expected, seen] = [byCommand(one), await byPage(one)];
  const name = `${basename(one.folder)} ${one.args[0]}`;
  // Where the command gives up on a key or an archive, the page says that it cannot use that file.
  const bothRefuse = seen.refused && expected.every(({ digest }) => digest === null);
  if (!bothRefuse && !isDeepStrictEqual(seen.reports, expected)) {
    differ += 1;
    console.log(`differs: ${name}\n  command: ${JSON.stringify(expected)}\n  page: ${seen.status} ${JSON.stringify(seen.reports)}`);
  }
  for (const { result } of seen.reports) results[result] += 1;
  const each = Math.round(seen.milliseconds / Math.max(seen.reports.length, 1));
  if (OVERSIZED.test(name)) {
    slowestOversized = Math.max(slowestOversized, each);
    continue;
  }
  times.push(each);
  if (each > Number(flags.limit)) {
    slow += 1;
    console.log(`slow: ${name} took ${each} ms`);
  }
}
await browser.close();

times.sort((a, b) => a - b);
console.log(`${distinct.size} cases, ${differ} differ: ${JSON.stringify(results)}`);
console.log(`A record takes ${times[times.length >> 1]} ms at the median, and ${times.at(-1)} ms at most.`);
if (slowestOversized) console.log(`One at the size limits takes up to ${slowestOversized} ms.`);
for (const fault of faults) console.log(`fault: ${fault}`);
process.exitCode = distinct.size && !differ && !slow && !faults.length ? 0 : 1;
