// Helpers for building DOM elements and fetching JSON. Strings are always added as text, never as HTML.

export const root = document.body.dataset.root ?? "./";

/**
 * @param {string} name A tag, with any classes after dots.
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function element(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @param {string} label
 * @param {string[]} headings
 * @param {string[][]} rows
 * @param {string} name The tag of the table, with any classes.
 */
export function table(label, headings, rows, name = "table") {
  const row = (/** @type {string[]} */ [first, ...rest]) =>
    element("tr", {}, element("th", { scope: "row" }, first), ...rest.map((cell) => element("td", {}, cell)));
  const head = element("thead", {}, element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text))));
  return element("div.scroll", { tabindex: "0", role: "group", "aria-label": label }, element(name, {}, head, element("tbody", {}, ...rows.map(row))));
}

/**
 * @param {string} text
 * @param {() => unknown} onClick The button is disabled until this has finished, so a double click counts once.
 * @param {Record<string, string>} attributes
 */
export function button(text, onClick, attributes = {}) {
  const node = /** @type {HTMLButtonElement} */ (element("button", { type: "button", ...attributes }, text));
  node.addEventListener("click", async ({ detail }) => {
    if (detail > 1) return;
    node.disabled = true;
    await onClick();
    node.disabled = false;
  });
  return node;
}

/** @param {string} severity */
export function badge(severity) {
  const symbol = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  for (const [name, value] of Object.entries({ class: "symbol", viewBox: "0 0 20 20", "aria-hidden": "true" })) symbol.setAttribute(name, value);
  symbol.appendChild(document.createElementNS(symbol.namespaceURI, "use")).setAttribute("href", `#${severity}`);
  return element(`span.badge.${severity}`, {}, symbol, severity);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text */
export const notice = (text) => element("p.notice", { role: "alert" }, text);

/**
 * @param {string} name
 * @param {Blob} content
 */
export function download(name, content) {
  element("a", { href: URL.createObjectURL(content), download: name }).click();
}

/** The details of these errors are for programmers. */
const READERS_WORDS = /** @type {Record<string, string>} */ ({
  invalid_key: "the key is missing, wrong or no longer valid. Ask whoever runs this service for one",
  wrong_role: "this key is not allowed to do that. Ask whoever runs this service for one that is",
  no_reforecasts: "this service keeps no past forecasts for all of these gauges and days ahead. Ask whoever runs it to make them",
  old_reforecasts: "the past forecasts here have only the chance for a single day. Choose that, or ask for new ones",
  email_not_set_up: "this service cannot send email. Give a webhook address",
  no_gauge_in_area: "no gauge lies in this region",
});

/** An error that the server has answered with. */
export class Problem extends Error {
  /** @param {{code?: string, detail: string, invalid?: {field: string, gauge_id: string | null, hint: string}}} problem */
  constructor({ code = "", detail, invalid }) {
    super(READERS_WORDS[code] ?? detail);
    this.code = code;
    this.invalid = invalid;
  }
}

/**
 * @param {string} url
 * @param {RequestInit} [options]
 */
async function fetchOk(url, options) {
  const reply = await fetch(url, options);
  if (reply.ok) return reply;
  throw new Problem(await reply.json().catch(() => ({ detail: `the server answered ${reply.status}` })));
}

/**
 * @param {string} url
 * @returns {Promise<any>}
 */
export const fetchJson = async (url) => (await fetchOk(url)).json();

/**
 * Sends a request with the key from the page's key field. The key is never stored.
 * @param {string} method
 * @param {string} url
 * @param {object} [body]
 */
export function fetchWithKey(method, url, body) {
  const key = /** @type {HTMLInputElement} */ (byId("key")).value.trim();
  const headers = { authorization: `Bearer ${encodeURIComponent(key)}`, "content-type": "application/json" };
  return fetchOk(url, { method, headers, body: JSON.stringify(body) });
}

/**
 * @param {string} what
 * @param {unknown} error
 */
export function failure(what, error) {
  return `${what}: ${error instanceof Error ? error.message : error}.`;
}
