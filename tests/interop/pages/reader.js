// Opens verify.html from file:// in Chromium, and does what a reader does.
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export function launch() {
  return chromium.launch({ executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim() });
}

/**
 * `faults` gathers every request, script error and breach of the page's policy.
 * @param {import("playwright-core").Browser} browser
 * @param {string} file
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function open(browser, file, options) {
  const address = pathToFileURL(file).href;
  const page = await browser.newPage({ offline: true, ...options });
  page.setDefaultTimeout(120_000);
  /** @type {string[]} */
  const faults = [];
  page.on("request", (request) => request.url() !== address && faults.push(request.url()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  const settled = () => page.waitForSelector('main[aria-busy="false"]');
  await page.goto(address);
  await settled();
  return { page, faults, settled };
}
