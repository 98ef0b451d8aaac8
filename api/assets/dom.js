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
 * On an HTTP error, throws the `detail` of the server's problem document.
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
