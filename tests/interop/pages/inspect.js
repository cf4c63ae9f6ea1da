// Opens HTML files in Chromium at desktop and phone width, and prints what a reader gets.
//
//   node inspect.js [--screenshot FILE.png] PAGE.html...
//
// A page's Content-Security-Policy is switched off, so that the escaping is judged alone.
/* global document, window */
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { chromium } from "playwright-core";

const DESKTOP = { width: 1040, height: 1000 };
const PHONE = { width: 360, height: 800 };

const { values, positionals } = parseArgs({ options: { screenshot: { type: "string" } }, allowPositionals: true });
const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });

function describe() {
  for (const details of document.querySelectorAll("details")) details.open = true;
  const elements = [...document.body.querySelectorAll("*")];
  const links = [...document.links].map((link) => link.getAttribute("href"));
  return {
    title: document.title,
    text: document.body.innerText,
    markup: [...new Set(elements.flatMap((element) => [element.localName, ...element.getAttributeNames()]))],
    strayLinks: links.filter((link) => !link.startsWith("#") || !document.getElementById(link.slice(1))),
  };
}

async function inspect(file) {
  const address = pathToFileURL(file).href;
  const page = await browser.newPage({ bypassCSP: true, offline: true, viewport: DESKTOP });
  page.setDefaultTimeout(120_000);
  const requests = [];
  page.on("request", (request) => request.url() !== address && requests.push(request.url()));
  await page.goto(address);
  if (values.screenshot) await page.screenshot({ path: values.screenshot });

  const seen = await page.evaluate(describe);
  const overflows = [];
  for (const size of [DESKTOP, PHONE]) {
    await page.setViewportSize(size);
    if (await page.evaluate(() => document.documentElement.scrollWidth > window.innerWidth)) overflows.push(size.width);
  }
  return { ...seen, requests, overflows };
}

console.log(JSON.stringify(await Promise.all(positionals.map(inspect))));
await browser.close();
