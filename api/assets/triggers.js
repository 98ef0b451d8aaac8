// The trigger form. Its fields are kept in the URL. The API key is never stored.

import { report } from "./backtest.js";
import { Problem, button, byId, download, element, failure, fetchJson, fetchWithKey, notice } from "./dom.js";
import { gaugeFinder } from "./finder.js";
import { subscriptionForm } from "./subscriptions.js";

/** The form's fields for those keys of a trigger that have another name. */
const FIELDS = /** @type {Record<string, string>} */ ({
  gauges: "finder",
  probability: "percent",
  probability_within: "percent",
  season: "season_from",
  "readiness.probability": "readiness_percent",
  "readiness.probability_within": "readiness_percent",
  "readiness.max_lead_days": "readiness_lead_days",
});

const form = /** @type {HTMLFormElement} */ (byId("trigger"));
const control = (/** @type {string} */ name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
/** @type {Map<string, string>} The names of the gauges, by id. */
const names = new Map();
/** Counts the edits and the backtests, so that a late reply to an earlier one is not shown. */
let version = 0;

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

/** @param {string[]} ids */
function setGauges(ids) {
  control("gauges").value = [...new Set(ids)].join("\n");
  control("gauges").dispatchEvent(new Event("input", { bubbles: true }));
}

function showTrigger() {
  const { gauges } = trigger();
  const chip = (/** @type {string} */ id) =>
    button(`${names.get(id) ?? id} ✕`, () => setGauges(gauges.filter((other) => other !== id)), { "aria-label": `Remove ${names.get(id) ?? id}` });
  byId("chosen").replaceChildren(...(gauges.length ? gauges.map(chip) : ["None yet"]));
  byId("document").textContent = JSON.stringify(trigger(), null, 2);
}

/** Checks what the browser can check, and moves to the first field that is wrong. */
function isValid() {
  const { season_from, season_to } = fields(form);
  control("finder").setCustomValidity(trigger().gauges.length ? "" : "Find a gauge, and choose it.");
  for (const [name, day] of Object.entries({ season_from, season_to })) {
    const isDay = new Date(`2000-${day}`).toJSON()?.startsWith(`2000-${day}T`);
    control(name).setCustomValidity(isDay || !(season_from || season_to) ? "" : "Give a month and a day, like 10-31.");
  }
  return form.reportValidity();
}

/**
 * Puts an error in the form's words, and moves to its field.
 * @param {unknown} error
 */
function explain(error) {
  if (!(error instanceof Problem && error.invalid)) return failure("That did not work", error);
  const { field, gauge_id, hint } = error.invalid;
  const key = field.split(".").at(-1) ?? "";
  const wrong = control(FIELDS[field] ?? FIELDS[key] ?? key);
  wrong.closest("details")?.setAttribute("open", "");
  wrong.setAttribute("aria-invalid", "true");
  wrong.focus();
  const label = wrong.closest("label")?.firstChild?.textContent?.trim();
  const text = `Check “${label}”${gauge_id ? ` for ${names.get(gauge_id) ?? gauge_id}` : ""}: ${hint}.`;
  form.querySelector(".notice")?.remove();
  wrong.closest("label")?.append(element("span.notice", {}, text));
  return text;
}

for (const [name, value] of new URLSearchParams(location.search)) {
  const field = control(name);
  if (!field?.name) continue;
  if (field.type === "checkbox") field.checked = true;
  else field.value = value;
  // Open the field's section, so that no condition from a shared link is hidden.
  if (value) field.closest("details")?.setAttribute("open", "");
}
showTrigger();
for (const id of trigger().gauges.slice(0, 50)) {
  // A gauge that is not found keeps its id, and the backtest then says so.
  fetchJson(`v1/gauges/${encodeURIComponent(id)}`).then(({ properties }) => names.set(id, properties.name) && showTrigger(), () => {});
}

gaugeFinder((id, name) => {
  names.set(id, name);
  setGauges([...trigger().gauges, id]);
});

form.addEventListener("input", ({ target }) => {
  if (target === control("key") || target === control("finder")) return;
  version++;
  history.replaceState(null, "", `?${new URLSearchParams(fields(form))}`);
  // Every result and error on the page is of the trigger before this edit.
  for (const id of ["backtest", "subscribed"]) byId(id).replaceChildren();
  form.querySelector(".notice")?.remove();
  form.querySelectorAll("[aria-invalid]").forEach((field) => field.removeAttribute("aria-invalid"));
  showTrigger();
});

// The browser cannot point at a field that is folded away.
form.addEventListener("invalid", ({ target }) => /** @type {Element} */ (target).closest("details")?.setAttribute("open", ""), true);
form.noValidate = true;

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!isValid()) return;
  const [asked, own, output] = [trigger(), ++version, byId("backtest")];
  output.replaceChildren(element("p", {}, "Working…"));
  const saveYears = () => fetchWithKey("POST", "v1/backtests?format=csv", { trigger: asked }).then(
    async (reply) => download("years.csv", await reply.blob()),
    (error) => output.append(notice(failure("The download did not work", error))));
  try {
    const result = await (await fetchWithKey("POST", "v1/backtests", { trigger: asked, sweep: true })).json();
    if (own === version) output.replaceChildren(report(result, saveYears));
  } catch (error) {
    if (own === version) output.replaceChildren(notice(explain(error)));
  }
});

subscriptionForm(() => (isValid() ? { trigger: trigger() } : undefined), explain);
