// Gathers the reader's files and choices, and verifies again whenever either changes.
import { start } from "./core.js";
import { element, renderFile, renderRecord } from "./render.js";

/** The most that the core takes. A larger file is not even read. */
const MAX_FILE_MIB = 128;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

const verifier = start(byId("verifier").textContent ?? "");

/** @type {Map<string, File>} */
const given = new Map();

/** Counts verifications, so that one which was overtaken shows nothing. */
let latest = 0;

/** @param {File} file */
async function read(file) {
  if (file.size > MAX_FILE_MIB << 20) {
    throw new Error(`${file.name} is larger than the limit of ${MAX_FILE_MIB} MiB. Start again without it.`);
  }
  const buffer = await file.arrayBuffer().catch((cause) => {
    throw new Error(`${file.name} cannot be read. If it is a folder, start again with the files in it.`, { cause });
  });
  return { name: file.name, bytes: new Uint8Array(buffer) };
}

/** @param {string} id */
function wholeNumber(id) {
  const { value, validity, labels } = field(id);
  if (!validity.valid) throw new Error(`“${labels?.[0].firstChild?.textContent?.trim()}” takes a whole number.`);
  return value ? Number(value) : undefined;
}

async function readChoices() {
  const key = field("key").value.trim();
  return {
    keys: key ? [key] : [],
    identity: field("identity").value,
    issuer: field("issuer").value,
    validators: [field("validator").value],
    sellerKeys: [field("seller-key").value],
    trustedRoot: await field("root").files?.[0]?.text(),
    requireLog: field("require-log").checked,
    maxLedgers: wholeNumber("max-ledgers"),
    minCatalogue: wholeNumber("min-catalogue"),
  };
}

/** @param {import("./render.js").View} view */
function summary({ files, records }) {
  if (records.length === 1) return records[0].explanation.headline;
  if (records.length > 1) return `${records.length} records were checked. Each has its result below.`;
  return files.length ? "Add the record: a .json file, or the zip file that holds it." : "";
}

async function update() {
  const turn = ++latest;
  const [main, status] = [byId("main"), byId("status")];
  // An old result must never stand beside new files or choices.
  main.ariaBusy = "true";
  byId("results").replaceChildren();
  status.replaceChildren(given.size ? "Checking…" : "");
  byId("clear").hidden = !given.size;
  try {
    const [ask, files, choices] = await Promise.all([verifier, Promise.all([...given.values()].map(read)), readChoices()]);
    const view = /** @type {import("./render.js").View} */ (await ask("view", files, choices));
    if (turn !== latest) return;
    byId("files").replaceChildren(...view.files.map(renderFile));
    byId("results").replaceChildren(...view.records.map(renderRecord));
    status.replaceChildren(summary(view));
  } catch (error) {
    if (turn !== latest) return;
    status.replaceChildren(element("span.trouble", error instanceof Error ? error.message : String(error)));
  }
  main.ariaBusy = "false";
}

/** @param {FileList | null | undefined} files */
function take(files) {
  for (const file of files ?? []) given.set(file.name, file);
  update();
}

for (const picker of [field("pick"), field("pick-key")]) {
  picker.addEventListener("change", (event) => {
    event.stopPropagation();
    take(picker.files);
    // Otherwise the same file could not be picked again.
    picker.value = "";
  });
}
for (const button of document.querySelectorAll("button[data-picks]")) {
  button.addEventListener("click", () => byId(button.getAttribute("data-picks") ?? "").click());
}

/** @param {DragEvent} event */
const carriesFiles = (event) => event.dataTransfer?.types.includes("Files");
document.addEventListener("dragover", (event) => carriesFiles(event) && event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  take(event.dataTransfer?.files);
});

const form = /** @type {HTMLFormElement} */ (byId("choices"));
form.addEventListener("change", update);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  update();
});

byId("clear").addEventListener("click", () => {
  given.clear();
  form.reset();
  byId("files").replaceChildren();
  byId("choose").focus();
  update();
});

update();
