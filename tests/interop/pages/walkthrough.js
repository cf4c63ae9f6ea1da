// Uses verify.html as a reader would: by keyboard, by dropping files, on a phone and in the dark.
//
//   node walkthrough.js PAGE.html VALIDATOR
//
// It runs in a folder with runs/x402.*, signer.pub, and keyed.zip, which holds all four.
/* global document, window, DataTransfer, DragEvent, getComputedStyle */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { launch, open } from "./reader.js";

const [pageFile, validator] = process.argv.slice(2);
const browser = await launch();
const { page, faults, settled } = await open(browser, pageFile, { viewport: { width: 360, height: 800 } });

/** @param {string} selector @param {RegExp} words */
async function shows(selector, words) {
  await settled();
  assert.match(await page.innerText(selector), words);
}

/** Presses Tab until an element has the focus. @param {string} selector */
async function tabTo(selector) {
  for (let presses = 0; presses < 80; presses += 1) {
    if (await page.evaluate((selector) => document.activeElement.matches(selector), selector)) return;
    await page.keyboard.press("Tab");
  }
  assert.fail(`Tab does not reach ${selector}`);
}

/** @param {string} name @param {Buffer} bytes */
function drop(name, bytes) {
  return page.evaluate(([name, base64]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(base64), (it) => it.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, [name, bytes.toString("base64")]);
}

async function fitsThePhone() {
  const fits = await page.evaluate(() => {
    for (const details of document.querySelectorAll("details")) details.open = true;
    return document.documentElement.scrollWidth <= window.innerWidth;
  });
  assert.ok(fits, "the page is wider than a phone");
}

// The bundle comes first, and the page asks for the rest.
const chooser = page.waitForEvent("filechooser");
await tabTo("#choose");
await page.keyboard.press("Enter");
await (await chooser).setFiles("runs/x402.sigstore.json");
await shows("#status", /Add the record/);
await drop("x402.json", readFileSync("runs/x402.json"));
await shows("article", /Not verified[^]*Add the seal, x402\.seal[^]*unconfirmed PASS/);
await drop("x402.seal", readFileSync("runs/x402.seal"));
await shows("article", /name its validator/);

await tabTo("#trust > summary");
await page.keyboard.press("Enter");
await tabTo("#validator");
await page.keyboard.type("G-mistyped\n");
await shows("#status", /The validator cannot be used/);
assert.equal(await page.locator("article").count(), 0);
await page.keyboard.press("ControlOrMeta+A");
await page.keyboard.type(` ${validator} \n`);
await shows("article", /Verified record[^]*no trusted signer[^]*could have made them up/);
await drop("signer.pub", readFileSync("signer.pub"));
await shows("article", /a signer whom you named[^]*With nobody named, the result is “Not verified/);

await tabTo(".check summary");
const purchase = page.locator(".check", { hasText: "X402-06" }).first();
await purchase.locator("summary").press("Enter");
assert.match(await purchase.innerText(), /0\.01 USDC from G\w+ to G\w+ in transaction[^]*> GET http[^]*< 200/);
await fitsThePhone();

const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
const light = await paper();
await page.emulateMedia({ colorScheme: "dark" });
assert.notEqual(await paper(), light);

// A key that travels with the evidence is not trusted.
await page.click("#clear");
await page.fill("#validator", validator);
await drop("keyed.zip", readFileSync("keyed.zip"));
await shows("main", /never trusted[^]*Verified record[^]*an unknown key/);

// Markup in a file's name, in a refuted record's facts and in a transcript stays text.
const markup = "<img src=x onerror=alert(1)><b>bold";
const record = JSON.parse(readFileSync("runs/x402.json", "utf8"));
for (const exchange of record.exchanges.filter(({ payment }) => payment)) exchange.request.headers.push(["x-note", `${markup}\u202e`]);
await page.click("#clear");
await drop(`${markup}.json`, Buffer.from(JSON.stringify(record)));
record.run.target = markup;
await drop("target.json", Buffer.from(JSON.stringify(record)));
await settled();
await fitsThePhone();
const text = await page.innerText("main");
for (const part of [`${markup}.json`, `x-note: ${markup}\\u{202e}`, `seller, ${markup}`]) assert.ok(text.includes(part), part);
assert.equal(await page.locator("main img, main b").count(), 0);
assert.deepEqual(faults, []);

// The policy is in force, whatever the script does.
const breached = await page.evaluate(() => new Promise((resolve) => {
  document.addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
  fetch("data:,").then(() => resolve("nothing"), () => {});
}));
assert.equal(breached, "connect-src");
await browser.close();
