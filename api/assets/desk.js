// The forecaster's desk. /openapi.json describes the fields of its replies.

import { Problem, badge, button, byId, counted, element, failure, fetchWithKey, notice, table } from "./dom.js";
import { gaugeFinder } from "./finder.js";

/**
 * @typedef {{date: string, source: string | null, description: string}} Suspect
 * @typedef {{gauge_id: string, name: string, severity: string, alert_severity: string | null, model_severity: string | null,
 *   forecaster_note: string | null, held_until: string | null, summary: string, suspects: Suspect[]}} Gauge
 * @typedef {{run: {run_id: number, kind: string, issue_date: string, stale: boolean} | null, review: boolean,
 *   hold_minutes: number, decision_days: number, chosen: Gauge | null, held: Gauge[], held_count: number, alerts: Gauge[],
 *   alert_count: number, suspects: Gauge[], unknown_gauges: number}} Desk
 * @typedef {{at: string, by: string | null, gauge_name: string, kind: string, severity: string | null,
 *   model_severity: string | null, reason: string | null, from: string | null}} LogEntry
 */

const REFRESH_MS = 30_000;
const ALERTS = ["warning", "danger", "extreme"];
const DONE = /** @type {Record<string, string>} */ ({
  approve: "approved", hold: "held", annotate: "note added", raise: "raised", lower: "lowered", cancel: "cancelled",
  accept_reading: "value accepted", reject_reading: "value rejected", undo_reading: "decision on values undone", release: "sent after the timeout",
});

const [outcome, lists] = [byId("outcome"), byId("lists")];
let chosenId = new URLSearchParams(location.search).get("gauge") ?? "";
/** The replies that the page shows, so that it is drawn again only if they change. */
let shown = "";

const time = (/** @type {string} */ at) => `${at.slice(0, 10)} ${at.slice(11, 16)}`;

/**
 * @param {Gauge} gauge
 * @returns {[string, object][]} Each action's words and request.
 */
function actions({ alert_severity, suspects }) {
  const rank = ALERTS.indexOf(alert_severity ?? "");
  /** @type {[string, object][]} */
  const changes = ALERTS.filter((_, index) => index !== rank).map((severity) =>
    (ALERTS.indexOf(severity) > rank ? [`Raise to ${severity}`, { action: "raise", severity }] : [`Lower to ${severity}`, { action: "lower", severity }]));
  const values = suspects.flatMap(({ date, source }) => ["Accept", "Reject"].map((verb) => /** @type {[string, object]} */ ([
    `${verb} the ${source ? "rain" : "reading"} of ${date}`,
    { action: `${verb.toLowerCase()}_reading`, date, what: source ? "precipitation" : "readings" },
  ])));
  if (rank < 0) return [...values, ...changes];
  return [["Approve", { action: "approve" }], ["Hold", { action: "hold" }], ["Add a note", { action: "annotate" }], ...changes,
    ["Cancel the alert", { action: "cancel" }], ...values];
}

/** @param {object} request */
async function act(request) {
  try {
    /** @type {{actions: LogEntry[], forecast_again: boolean}} */
    const { actions: [first, ...others], forecast_again } = await (await fetchWithKey("POST", "v1/desk/actions", request)).json();
    const gauges = others.length ? counted(others.length + 1, "gauge") : first.gauge_name;
    outcome.replaceChildren(element("p.done", {}, `${gauges}: ${DONE[first.kind]}.${forecast_again ? " The forecast is now being made again." : ""}`));
    await load();
  } catch (error) {
    outcome.replaceChildren(notice(failure("Nothing was changed", error)));
    if (error instanceof Problem && error.code === "newer_run") await load();
  }
}

/**
 * @param {Gauge} gauge
 * @param {number | undefined} run_id
 */
function entry(gauge, run_id) {
  const { gauge_id, name, severity, alert_severity, forecaster_note, held_until, summary, suspects } = gauge;
  const choices = actions(gauge);
  const select = /** @type {HTMLSelectElement} */ (element("select", {}, ...choices.map(([words]) => new Option(words))));
  const reason = /** @type {HTMLInputElement} */ (element("input", { maxlength: "1000", autocomplete: "off" }));
  const send = /** @type {HTMLButtonElement} */ (element("button.primary", {}, "Send"));
  const form = element("form.controls", { "aria-label": `Act at ${name}` },
    element("label", {}, "Action", select), element("label.wide", {}, "Reason, which subscribers and the public see", reason), send);
  const requireReason = () => (reason.required = select.value !== "Approve");
  select.addEventListener("change", requireReason);
  requireReason();
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    send.disabled = true;
    await act({ ...choices[select.selectedIndex][1], gauges: [gauge_id], reason: reason.value, run_id });
    send.disabled = false;
  });
  return element("li", {},
    element("p", {}, badge(severity), element("a", { href: `gauges/${encodeURIComponent(gauge_id)}`, target: "_blank" }, name)),
    element("p", {}, summary, element("strong", {}, severity === "unknown" && alert_severity ? ` Its ${alert_severity} alert stays open.` : "")),
    element("p", {}, forecaster_note ? `Note: ${forecaster_note}` : ""),
    element("p", {}, element("strong", {}, held_until ? `Held until ${time(held_until)} UTC. Whatever has not been sent by then goes out by itself.` : "")),
    ...suspects.filter(({ description }) => !summary.includes(description)).map(({ description }) => element("p", {}, `Note that ${description}.`)),
    form);
}

/** @param {Desk} desk */
function showLists({ run, chosen, held, held_count, alerts, alert_count, suspects }) {
  /** @type {(title: string, gauges: Gauge[], count: number, ...extras: Node[]) => Node | string} */
  const section = (title, gauges, count, ...extras) => (gauges.length ? element("section.card", {},
    element("div.heading", {}, element("h2", {}, title), ...extras),
    element("ol.entries", {}, ...gauges.map((gauge) => entry(gauge, run?.run_id))),
    element("p.small", {}, count > gauges.length ? `These are the worst ${gauges.length} of ${count}.` : "")) : "");
  const approveAll = button(`Approve these ${held.length}`, () => act({ action: "approve", gauges: held.map((gauge) => gauge.gauge_id), run_id: run?.run_id }));
  lists.replaceChildren(
    section("Chosen gauge", chosen ? [chosen] : [], 1),
    section("Held for review", held, held_count, ...(held.length > 1 ? [approveAll] : [])),
    section("Suspect values", suspects, 0),
    section("Open alerts, worst first", alerts, alert_count));
}

/** @param {Desk} desk */
function showState({ run, review, hold_minutes, decision_days, held_count, alert_count, unknown_gauges }) {
  const age = run?.stale ? " It is out of date." : run?.kind === "replay" ? " It is a replay, so your actions notify nobody." : "";
  const sending = review ? `A new or higher alert waits up to ${counted(hold_minutes, "minute")} for you.` : "Alerts are sent without waiting for a review.";
  byId("state").replaceChildren(
    element("p.lead", {}, `${counted(held_count, "alert")} held, ${counted(alert_count, "other alert")} open, ${counted(unknown_gauges, "gauge")} unknown`),
    element("p", {}, run ? `The latest forecast is of ${run.issue_date}.` : "No forecast has been issued yet.", element("strong", {}, age)),
    element("p.small", {}, `${sending} A severity or note that you set lasts ${counted(decision_days, "day")}, unless the model or a reading brings worse news.`));
  document.title = `${held_count ? `(${held_count}) ` : ""}${document.title.replace(/^\(\d+\) /, "")}`;
}

/** @param {LogEntry[]} entries */
function showLog(entries) {
  const rows = entries.map(({ at, by, gauge_name, kind, severity, model_severity, reason, from }) =>
    [time(at), by ?? "–", gauge_name, `${DONE[kind]}${from ? ` (${from})` : ""}`, severity ?? "–", model_severity ?? "–", reason ?? ""]);
  byId("log").replaceChildren(rows.length ? table("The log", ["When, UTC", "Who", "Gauge", "What", "Issued", "Model", "Why"], rows, "table.plain") : "Nothing has been done yet.");
}

/** @param {boolean} keepsLists Whether to leave the lists as they are, because someone is typing in them. */
async function load(keepsLists = false) {
  try {
    const paths = [`v1/desk?gauge=${encodeURIComponent(chosenId)}`, "v1/desk/actions?limit=30"];
    const [desk, { actions }] = await Promise.all(paths.map(async (path) => (await fetchWithKey("GET", path)).json()));
    outcome.querySelector(".outdated")?.remove();
    [byId("sign-in").hidden, byId("desk").hidden] = [true, false];
    showState(desk);
    showLog(actions);
    if (keepsLists || JSON.stringify([desk, actions]) === shown) return;
    shown = JSON.stringify([desk, actions]);
    showLists(desk);
  } catch (error) {
    outcome.replaceChildren(element("div.outdated", {}, notice(failure("The desk could not be loaded", error))));
    if (error instanceof Problem && error.code === "no_gauge") chosenId = "";
    if (error instanceof Problem && error.code === "invalid_key") byId("sign-in").hidden = false;
  }
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  load();
});
gaugeFinder(async (id) => {
  chosenId = id;
  history.replaceState(null, "", `?gauge=${encodeURIComponent(id)}`);
  await load();
  lists.querySelector("select")?.focus();
});
setInterval(() => byId("desk").hidden || load([...lists.querySelectorAll("input")].some((input) => input.value)), REFRESH_MS);
