// The form that subscribes, and the list in which subscriptions are tested and ended.

import { button, byId, download, element, failure, fetchWithKey, notice } from "./dom.js";

/**
 * @typedef {{id: string, status: string, webhook?: string, email?: string, language: string, description: string[],
 *   trigger?: {name: string}, secret?: string}} Subscription
 */

const STATUSES = /** @type {Record<string, string>} */ ({
  unconfirmed: "waiting: nothing is sent until the link in the confirmation email is followed",
  active: "active",
  stopped: "stopped by its receiver",
});
const TEST_WAIT_MS = 1000;
const TEST_CHECKS = 20;

const form = /** @type {HTMLFormElement} */ (byId("subscription"));
const [output, list] = [byId("subscribed"), byId("subscriptions")];
/** @type {Map<string, {secret: string, isSaved: boolean}>} The secrets that this page has received, by subscription. */
const secrets = new Map();
/** The last request that subscribed, or that is on its way. */
let lastRequest = "";

/**
 * @param {HTMLElement} where
 * @param {() => Promise<unknown>} work
 */
async function reporting(where, work) {
  try {
    await work();
  } catch (error) {
    where.replaceChildren(notice(failure("That did not work", error)));
  }
}

/** @param {string} id */
function secretNotice(id) {
  const kept = secrets.get(id);
  if (!kept) return "";
  const save = button("Save it as a file", () => {
    download(`${id}-secret.txt`, new Blob([`${kept.secret}\n`]));
    kept.isSaved = true;
  });
  const text = element("code", {}, kept.secret);
  text.addEventListener("copy", () => (kept.isSaved = true));
  return element("p.notice", {}, "Keep this signing secret. It is shown only until you leave this page: ", text, " ", save);
}

/**
 * @param {string} path
 * @param {HTMLElement} result
 */
async function sendTest(path, result) {
  await fetchWithKey("POST", `${path}/test`);
  result.replaceChildren("The test message is on its way…");
  for (let check = 0; check < TEST_CHECKS; check++) {
    await new Promise((resolve) => setTimeout(resolve, TEST_WAIT_MS));
    const [{ state, error }] = (await (await fetchWithKey("GET", `${path}/deliveries?limit=1`)).json()).deliveries;
    if (state === "sent") return result.replaceChildren("The test message was delivered.");
    if (error) return result.replaceChildren(notice(`The test message has not been delivered: ${error}.`));
  }
  result.replaceChildren(notice("The test message is still waiting to be sent."));
}

/** @param {Subscription} subscription */
function entry({ id, status, webhook, email, language, description, trigger }) {
  const [path, result] = [`v1/subscriptions/${id}`, element("div", { "aria-live": "polite" })];
  const action = (/** @type {string} */ text, /** @type {() => Promise<unknown>} */ work) => button(text, () => reporting(result, work));
  const confirmed = (/** @type {string} */ text, /** @type {string} */ question, /** @type {() => Promise<unknown>} */ work) =>
    button(text, () => result.replaceChildren(element("p", {}, `${question} `, action("Yes", work), " ", button("No", () => result.replaceChildren()))));
  const test = action("Send a test", () => sendTest(path, result));
  const renew = confirmed("New secret", "The old secret will stop working. Go on?", async () => {
    secrets.set(id, { secret: (await (await fetchWithKey("POST", `${path}/secret`)).json()).secret, isSaved: false });
    await showList();
  });
  const end = confirmed("End", "End this subscription?", async () => {
    await fetchWithKey("DELETE", path);
    secrets.delete(id);
    lastRequest = "";
    output.replaceChildren(element("p", {}, "The subscription has ended."));
    await showList();
  });
  return element("li", {},
    element("p", {}, trigger?.name ?? description[0]),
    element("p", {}, trigger ? description.join(" ") : ""),
    element("p.small", {}, `To ${webhook ?? email}, in the language ${language}. It is ${STATUSES[status]}.`),
    secretNotice(id),
    element("p.actions", {}, status === "active" ? test : "", webhook ? renew : "", end),
    result);
}

async function showList() {
  /** @type {{subscriptions: Subscription[]}} */
  const { subscriptions } = await (await fetchWithKey("GET", "v1/subscriptions")).json();
  list.replaceChildren(...subscriptions.reverse().map(entry));
  if (!subscriptions.length) list.append(element("li", {}, "This key has no subscriptions."));
}

/**
 * @param {() => object | undefined} coverage What to subscribe to, or nothing if the page's other form is invalid.
 * @param {(error: unknown) => string} explain
 */
export function subscriptionForm(coverage, explain = (error) => failure("That did not work", error)) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [given, covered] = [new FormData(form), coverage()];
    if (!covered) return;
    const address = String(given.get("address")).trim();
    const request = { ...covered, language: given.get("language"), [address.includes("://") ? "webhook" : "email"]: address };
    if (JSON.stringify(request) === lastRequest) return;
    lastRequest = JSON.stringify(request);
    output.replaceChildren(element("p", {}, "Working…"));
    try {
      /** @type {Subscription} */
      const { id, secret } = await (await fetchWithKey("POST", "v1/subscriptions", request)).json();
      if (secret) secrets.set(id, { secret, isSaved: false });
      output.replaceChildren(element("p", {}, "Subscribed. It is the first in this list."));
      // If the list cannot be loaded, the secret must still be shown.
      list.replaceChildren(element("li", {}, secretNotice(id)));
    } catch (error) {
      lastRequest = "";
      return output.replaceChildren(notice(explain(error)));
    }
    await reporting(output, showList);
  });
  form.addEventListener("input", () => output.replaceChildren());
  byId("list-subscriptions").addEventListener("click", () => reporting(output, showList));
  addEventListener("beforeunload", (event) => [...secrets.values()].every(({ isSaved }) => isSaved) || event.preventDefault());
}
