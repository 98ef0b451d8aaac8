// The trigger form. Its fields are kept in the URL. The API key is never stored.

import { report } from "./backtest.js";
import { byId, element, failure, fetchJson } from "./dom.js";

const [form, subscription] = ["trigger", "subscription"].map((id) => /** @type {HTMLFormElement} */ (byId(id)));
const [key, finder] = ["key", "finder"].map((id) => /** @type {HTMLInputElement} */ (byId(id)));

/** @param {HTMLFormElement} from */
function fields(from) {
  return /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(from)));
}

/** Builds the trigger document that the API and the command line accept. */
function trigger() {
  const given = fields(form);
  const number = (/** @type {string} */ name) => (given[name] ? Number(given[name]) : undefined);
  const action = {
    ...(given.percent ? { [given.chance]: Number(given.percent) / 100 } : { mean: true }),
    min_lead_days: number("min_lead_days"),
    max_lead_days: number("max_lead_days"),
  };
  const readiness = { name: "readiness", [given.chance]: Number(given.readiness_percent) / 100, max_lead_days: number("readiness_lead_days") };
  return {
    name: given.name,
    gauges: given.gauges.split("\n").map((id) => id.trim()).filter(Boolean),
    model: given.model.trim() || undefined,
    [given.measure]: number("threshold"),
    ...Object.fromEntries(["days_running", "forecasts_running", "min_gauges"].map((name) => [name, number(name)])),
    season: given.season_from || given.season_to ? { from: given.season_from, to: given.season_to } : undefined,
    once_per_season: given.once_per_season ? true : undefined,
    ...(given.readiness_percent ? { stages: [readiness, { name: "action", ...action }] } : action),
  };
}

function showDocument() {
  byId("document").textContent = JSON.stringify(trigger(), null, 2);
}

/**
 * @param {string} path
 * @param {object} body
 * @param {HTMLElement} output The element that shows the response.
 * @param {(reply: any) => Node[]} render
 */
async function send(path, body, output, render) {
  output.replaceChildren(element("p", {}, "Working…"));
  try {
    const headers = { authorization: `Bearer ${key.value.trim()}`, "content-type": "application/json" };
    output.replaceChildren(...render(await fetchJson(path, { method: "POST", headers, body: JSON.stringify(body) })));
  } catch (error) {
    output.replaceChildren(element("p.notice", { role: "alert" }, failure("That did not work", error)));
  }
}

for (const [name, value] of new URLSearchParams(location.search)) {
  const field = /** @type {HTMLInputElement | null} */ (form.elements.namedItem(name));
  if (!field?.name) continue;
  if (field.type === "checkbox") field.checked = true;
  else field.value = value;
  // Open the field's section, so that no condition from a shared link is hidden.
  if (value) field.closest("details")?.setAttribute("open", "");
}
showDocument();

form.addEventListener("input", ({ target }) => {
  if (target === key) return;
  history.replaceState(null, "", `?${new URLSearchParams(fields(form))}`);
  // Clear the backtest, because it no longer matches the form.
  byId("backtest").replaceChildren();
  showDocument();
});

// Add the gauge on `change` and not on `input`, because one id can be a prefix of another.
finder.addEventListener("change", () => {
  if ([...byId("found").querySelectorAll("option")].some((option) => option.value === finder.value)) {
    const list = /** @type {HTMLTextAreaElement} */ (form.elements.namedItem("gauges"));
    list.value = [...new Set([...trigger().gauges, finder.value])].join("\n");
    finder.value = "";
    list.dispatchEvent(new Event("input", { bubbles: true }));
  }
});

finder.addEventListener("input", async () => {
  /** @type {{features: {id: string, properties: {name: string}}[]}} */
  const { features } = await fetchJson(`v1/gauges?limit=20&q=${encodeURIComponent(finder.value)}`);
  byId("found").replaceChildren(...features.map(({ id, properties }) => new Option(properties.name, id)));
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  send("v1/backtests", { trigger: trigger(), sweep: true }, byId("backtest"), report);
});

subscription.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!form.reportValidity()) return;
  const { address, language } = fields(subscription);
  const newSubscription = { trigger: trigger(), language, [address.includes("://") ? "webhook" : "email"]: address.trim() };
  send("v1/subscriptions", newSubscription, byId("subscribed"), ({ id, secret }) => [
    element("p", {}, "Subscribed as ", element("code", {}, id), ". Its flows are now pinned."),
    secret
      ? element("p.notice", {}, "Keep this signing secret, which is shown only now: ", element("code", {}, secret))
      : element("p.notice", {}, "Nothing is sent until the link in the confirmation email is followed."),
  ]);
});
