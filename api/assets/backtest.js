// A backtest's result: a sentence, a timeline and tables. /openapi.json describes its fields.

import { element } from "./dom.js";

/**
 * @typedef {{value: number | null, lower: number, upper: number | null}} Estimate
 * @typedef {{activations: number, hits: number | null, misses: number | null, false_alarms: number | null,
 *   late_activations: number | null, days_of_warning: number | null, activation_return_period_years: Estimate | null}} Scores
 * @typedef {Scores & {stage: string, years: number,
 *   activation_list: {activated_on: string, last_met_on: string, outcome: string}[],
 *   flood_list: {from: string, to: string, outcome: string}[],
 *   year_table: {year: number, is_counted: boolean, recorded_share: number | null}[]}} Stage
 * @typedef {Stage & {weather: string, period: {from: string, to: string}, earlier_stages: Stage[]}} Outcome
 * @typedef {Scores & {return_period_years: number | null, discharge_m3s: number | null, probability: number | null,
 *   probability_within: number | null}} SweepRow
 */

const YEAR_MS = 366 * 86400 * 1000;
const HEADINGS = ["Activations", "Hits", "Misses", "False alarms", "Late", "Days of warning", "Once in … years (90 % range)"];

/** @param {Scores} scores */
function cells({ activations, hits, misses, false_alarms, late_activations, days_of_warning, activation_return_period_years: once }) {
  const years = (/** @type {number | null} */ value) => value?.toFixed(1) ?? "never";
  const rarity = once && `${years(once.value)} (${years(once.lower)} to ${years(once.upper)})`;
  return [activations, hits, misses, false_alarms, late_activations, days_of_warning, rarity].map((value) => String(value ?? "–"));
}

/**
 * @param {string} label
 * @param {string[]} headings
 * @param {string[][]} rows
 */
function table(label, headings, rows) {
  const row = (/** @type {string[]} */ [first, ...rest]) =>
    element("tr", {}, element("th", { scope: "row" }, first), ...rest.map((cell) => element("td", {}, cell)));
  const head = element("thead", {}, element("tr", {}, ...headings.map((name) => element("th", { scope: "col" }, name))));
  return element("div.scroll", { tabindex: "0", role: "group", "aria-label": label }, element("table", {}, head, element("tbody", {}, ...rows.map(row))));
}

/** @param {SweepRow} row */
function sweptChance({ probability, probability_within }) {
  if (probability_within) return `${Math.round(100 * probability_within)} % on any day`;
  return probability ? `${Math.round(100 * probability)} %` : "mean";
}

/** @param {Stage} stage */
function events({ activation_list, flood_list }) {
  const fired = activation_list.map(({ activated_on, last_met_on, outcome }) => ({ what: "activation", from: activated_on, to: last_met_on, outcome }));
  return [...fired, ...flood_list.map((flood) => ({ what: "flood", ...flood }))]
    .map((event) => ({ ...event, outcome: event.outcome.replace("_", " ") }))
    .sort((a, b) => a.from.localeCompare(b.from));
}

/** @param {Outcome} outcome */
function timeline(outcome) {
  const [first, last] = [outcome.period.from, outcome.period.to].map((date) => parseInt(date));
  const row = (/** @type {number} */ year) => {
    const percent = (/** @type {string} */ date) => 100 * Math.min(Math.max((Date.parse(date) - Date.UTC(year, 0)) / YEAR_MS, 0), 1);
    const marks = events(outcome).filter(({ from, to }) => parseInt(from) <= year && year <= parseInt(to)).map(({ what, from, to, outcome }) =>
      element(`i.${what}`, { title: `${what}, ${from} to ${to}: ${outcome}`, style: `left:${percent(from)}%;width:${percent(to) - percent(from)}%` }));
    const yearRow = outcome.year_table.find((each) => each.year === year);
    const hasGaps = yearRow && !(yearRow.is_counted && (yearRow.recorded_share ?? 1) >= 0.8);
    return element("div.year", {}, String(year), element(hasGaps ? "div.days.gap" : "div.days", {}, ...marks));
  };
  const months = element("div.year", {}, element("span"), element("div.months", {}, ...[..."JFMAMJJASOND"].map((letter) => element("span", {}, letter))));
  const years = Array.from({ length: last - first + 1 }, (_, index) => row(first + index));
  return element("div.timeline", { role: "img", "aria-label": "Activations and floods by year. The list below has their dates." }, ...years, months);
}

/** @param {Outcome & {trigger: {name: string}, perfect_foresight: Outcome | null, sweep: SweepRow[], notes: string[]}} result */
export function report(result) {
  const { activations, hits, misses, false_alarms, late_activations, period, weather, perfect_foresight, sweep, notes } = result;
  const counted = (/** @type {number | null} */ count, /** @type {string} */ noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
  const late = late_activations ? ` It fired ${counted(late_activations, "time")} only after a flood had begun.` : "";
  const hitSummary = hits === null ? "" : ` It warned of ${hits} of ${counted(hits + (misses ?? 0), "flood")}, with ${counted(false_alarms, "false alarm")}.${late}`;
  const scoreRows = [result, ...(perfect_foresight ? [perfect_foresight] : [])].flatMap((outcome) =>
    [...outcome.earlier_stages, outcome].map((stage) => [`${stage.stage}, ${outcome.weather === "observed" ? "perfect foresight" : `${outcome.weather} weather`}`, ...cells(stage)]));
  const sweepRows = sweep.map((row) => [
    `${row.return_period_years ? `${row.return_period_years}-year, ` : ""}${row.discharge_m3s?.toFixed(1)} m³/s`,
    sweptChance(row),
    ...cells(row),
  ]);
  const collapsibleTable = (/** @type {string} */ name, /** @type {string[]} */ headings, /** @type {string[][]} */ rows) =>
    element("details", {}, element("summary", {}, name), table(name, headings, rows));
  return [element("section.card", {},
    element("p.lead", {}, `“${result.trigger.name}” would have fired ${counted(activations, "time")}.${hitSummary}`),
    element("p", {}, `Forecasts of ${period.from} to ${period.to}, with ${weather} weather.`),
    timeline(result),
    element("ul.legend", {}, ...["activation", "flood"].map((what) => element("li", {}, element(`i.${what}`), what)), element("li", {}, "Hatched years have gaps.")),
    table("Scores", ["Stage and weather", ...HEADINGS], scoreRows),
    ...notes.map((note) => element("p.small", {}, note)),
    collapsibleTable("Each activation and flood", ["From", "To", "What", "Outcome"], events(result).map(({ from, to, what, outcome }) => [from, to, what, outcome])),
    collapsibleTable("Other thresholds and chances", ["Threshold", "Chance", ...HEADINGS], sweepRows),
  )];
}
