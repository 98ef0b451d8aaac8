// Building pages and asking the server. Text is only ever added as text.

export const root = document.body.dataset.root ?? "./";

/**
 * @param {string} name A tag, with any classes after dots.
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function element(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * A refusal is thrown with the server's own reason.
 * @param {string} url
 * @param {RequestInit} [options]
 * @returns {Promise<any>}
 */
export async function fetchJson(url, options) {
  const reply = await fetch(url, options);
  if (reply.ok) return reply.json();
  const problem = await reply.json().catch(() => ({ detail: `the server answered ${reply.status}` }));
  throw new Error(problem.detail);
}

/**
 * @param {string} what
 * @param {unknown} error
 */
export function failure(what, error) {
  return `${what}: ${error instanceof Error ? error.message : error}.`;
}
