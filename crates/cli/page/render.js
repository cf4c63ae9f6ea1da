// Lays out what the verifier found. Text only ever becomes a text node, never markup.

/**
 * @typedef {[label: string, text: string]} Fact
 * @typedef {{ id: string, name: string, status: string, unconfirmed: boolean, grounds: Fact[], rule: Fact[],
 *   transfers: string[], exchanges: string[][] }} Check
 * @typedef {{ tone: string, headline: string, meaning: string, facts: Fact[], problems: string[],
 *   checks: Check[], caveats: string[] }} Explanation
 * @typedef {{ name: string, report: object, explanation: Explanation, advice: string[], effects: string[] }} RecordView
 * @typedef {{ name: string, role: string, trouble: boolean }} ListedFile
 * @typedef {{ files: ListedFile[], records: RecordView[] }} View
 */

/** @type {Record<string, string>} */
const TONES = { PASS: "good", FAIL: "bad", WARN: "caution", ERROR: "caution", SKIP: "neutral" };

/**
 * @param {string} selector A tag, and any classes after dots.
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

/** @param {string[]} lines */
const list = (lines) => element("ul", ...lines.map((line) => element("li", line)));

/** @param {Fact[]} facts */
const table = (facts) => element("dl", ...facts.flatMap(([label, text]) => [element("dt", label), element("dd", text)]));

/**
 * A heading and its lines, unless there are none.
 * @param {string} tag
 * @param {string} title
 * @param {string[]} lines
 */
const titled = (tag, title, lines) => (lines.length ? [element(tag, title), list(lines)] : []);

/** @param {Check} check */
function renderCheck(check) {
  const verdict = check.unconfirmed
    ? element("span.verdict.neutral", `unconfirmed ${check.status}`)
    : element(`strong.verdict.${TONES[check.status]}`, check.status);
  const bases = [...new Set(check.grounds.map(([basis]) => basis))].join(", ");
  return element(
    "details.check",
    element("summary", verdict, " ", element("span.name", `${check.id} ${check.name}`), " ", element("span.soft", bases)),
    table([...check.grounds, ...check.rule]),
    ...titled("h4", "Transfers", check.transfers),
    ...(check.exchanges.length ? [element("h4", "Requests (>) and answers (<), as the signer recorded them")] : []),
    ...check.exchanges.map((lines) => element("pre", element("code", lines.join("\n")))),
  );
}

/** @param {Check[]} checks */
function renderChecks(checks) {
  if (!checks.length) return [];
  const graded = checks.filter(({ status }) => !["SKIP", "ERROR"].includes(status));
  const alone = graded.filter(({ grounds }) => grounds.every(([basis]) => basis === "signer's word"));
  const attention = checks.filter(({ status }) => !["PASS", "SKIP"].includes(status));
  return [
    element("h3", "Checks"),
    element(
      "p",
      `${alone.length} of ${graded.length} verdicts rest on the signer's word alone. `,
      "What is “on the chain” was read from the ledgers, which a signer cannot change.",
    ),
    ...[...attention, ...checks.filter((check) => !attention.includes(check))].map(renderCheck),
  ];
}

/** @param {RecordView} record */
export function renderRecord({ name, report, explanation, advice, effects }) {
  const { tone, headline, meaning, facts, problems, checks, caveats } = explanation;
  return element(
    `article.${tone}`,
    element("h2", name),
    element("blockquote", element("p", element("strong", headline)), element("p", meaning)),
    ...titled("h3", "What to do next", advice),
    ...titled("h3", "Why it is not verified", problems),
    table(facts),
    ...titled("h3", "What your choices change", effects),
    ...titled("h3", "What this does not show", caveats),
    ...renderChecks(checks),
    element("details.json", element("summary", "The result as JSON"), element("pre", JSON.stringify(report, null, 2))),
  );
}

/** @param {ListedFile} file */
export function renderFile({ name, role, trouble }) {
  return element(trouble ? "li.trouble" : "li", element("code", name), ` ${role}`);
}
