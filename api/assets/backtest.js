// A backtest's result: a sentence, a timeline and tables. /openapi.json describes its fields.

import { button, counted, element, table } from "./dom.js";

/**
 * @typedef {{value: number | null, lower: number, upper: number | null}} Estimate
 * @typedef {{activations: number, hits: number | null, misses: number | null, false_alarms: number | null,
 *   late_activations: number | null, days_of_warning: number | null, years: number, activation_return_period_years: Estimate | null}} Scores
 * @typedef {Scores & {stage: string,
 *   activation_list: {activated_on: string, last_met_on: string, outcome: string}[],
 *   flood_list: {from: string, to: string, outcome: string}[],
 *   year_table: {year: number, is_counted: boolean, recorded_share: number | null, activated_on: string[],
 *     floods_began_on: string[], hits: number | null, misses: number | null, false_alarms: number | null}[]}} Stage
 * @typedef {Stage & {weather: string, period: {from: string, to: string}, earlier_stages: Stage[]}} Outcome
 * @typedef {Scores & {return_period_years: number | null, discharge_m3s: number | null, probability: number | null,
 *   probability_within: number | null}} SweepRow
 */

const YEAR_MS = 366 * 86400 * 1000;
const HEADINGS = ["Activations", "Hits", "Misses", "False alarms", "Late", "Days of warning", "Once in … years (90 % range)"];
const YEAR_HEADINGS = ["Year", "Fired on", "Floods began on", "Hits", "Misses", "False alarms"];

/** @param {Scores} scores */
function cells({ activations, hits, misses, false_alarms, late_activations, days_of_warning, activation_return_period_years: once }) {
  // Without an activation in a complete year, only the lower end is known.
  const rarity = once && (once.value ? `${once.value.toFixed(1)} (${once.lower.toFixed(1)} to ${once.upper?.toFixed(1)})` : `over ${once.lower.toFixed(1)}`);
  return [activations, hits, misses, false_alarms, late_activations, days_of_warning, rarity].map((value) => String(value ?? "–"));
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

/**
 * @param {Stage} outcome
 * @param {Outcome["period"]} period
 */
function timeline(outcome, period) {
  const [first, last] = [period.from, period.to].map((date) => parseInt(date));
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
  return element("div.timeline", { role: "img", "aria-label": "Activations and floods by year. The table below has their dates." }, ...years, months);
}

/**
 * @param {string} name
 * @param {string[]} headings
 * @param {string[][]} rows
 * @param {(Node | string)[]} notes
 */
function folded(name, headings, rows, ...notes) {
  return element("details", {}, element("summary", {}, name), ...notes, table(name, headings, rows));
}

/**
 * @param {Stage} stage
 * @param {string} subject
 * @param {Outcome["period"]} period
 */
function stageReport(stage, subject, period) {
  const { activations, hits, misses, false_alarms, late_activations } = stage;
  const late = late_activations ? ` It fired ${counted(late_activations, "time")} only after a flood had begun.` : "";
  const floods = hits === null ? "" : ` It warned of ${hits} of ${counted(hits + (misses ?? 0), "flood")}, with ${counted(false_alarms ?? 0, "false alarm")}.${late}`;
  const years = stage.year_table.map(({ year, is_counted, activated_on, floods_began_on, hits, misses, false_alarms }) => [
    `${year}${is_counted ? "" : " (incomplete)"}`,
    ...[activated_on, floods_began_on].map((dates) => dates.join(", ") || "–"),
    ...[hits, misses, false_alarms].map((count) => String(count ?? "?")),
  ]);
  return element("section.card", {},
    element("p.lead", {}, `${subject} would have fired ${counted(activations, "time")}.${floods}`),
    timeline(stage, period),
    element("ul.legend", {}, ...["activation", "flood"].map((what) => element("li", {}, element(`i.${what}`), what)), element("li", {}, "Hatched years have gaps.")),
    table(`${subject} by year`, YEAR_HEADINGS, years),
    folded(`Each activation and flood: ${stage.stage}`, ["From", "To", "What", "Outcome"], events(stage).map(({ from, to, what, outcome }) => [from, to, what, outcome])));
}

/** @param {string} name */
function weatherName(name) {
  const known = { observed: "the weather that really came", "as issued": "the weather that each live forecast had",
    "open-meteo-previous-runs": "archived weather forecasts", unknown: "that model's own weather" };
  return new Map(Object.entries(known)).get(name) ?? `${name} weather`;
}

/**
 * @param {Outcome & {trigger: {name: string}, description: string[], perfect_foresight: Outcome | null, sweep: SweepRow[], notes: string[]}} result
 * @param {() => unknown} saveYears
 */
export function report(result, saveYears) {
  const { trigger, description, period, weather, perfect_foresight, sweep, notes } = result;
  const stages = [...result.earlier_stages, result];
  const subject = (/** @type {Stage} */ { stage }) => (stages.length > 1 ? `The stage “${stage}”` : `“${trigger.name}”`);
  const scoreRows = [result, ...(perfect_foresight ? [perfect_foresight] : [])].flatMap((outcome) =>
    [...outcome.earlier_stages, outcome].map((stage) => [`${stage.stage}, with ${weatherName(outcome.weather)}`, ...cells(stage)]));
  const sweepRows = sweep.map((row) => [
    `${row.return_period_years ? `${row.return_period_years}-year, ` : ""}${row.discharge_m3s?.toFixed(1)} m³/s`,
    sweptChance(row),
    ...cells(row),
  ]);
  const sweepNote = element("p.small", {}, `Each row changes “${result.stage}”, and is scored against the floods above its own threshold. Flows are those of the first gauge.`);
  return element("div", {},
    element("section.verdict", { "aria-label": "The rule" },
      element("h2", {}, trigger.name),
      ...description.map((sentence) => element("p", {}, sentence)),
      element("p.small", {}, `Tested on the forecasts of ${period.from} to ${period.to}, with ${weatherName(weather)}. Day 1 is the day on which a forecast is issued.`)),
    ...stages.map((stage) => stageReport(stage, subject(stage), period)),
    element("section.card", {},
      table("Scores", ["Stage and weather", ...HEADINGS], scoreRows),
      ...notes.map((note) => element("p.small", {}, note)),
      element("div.screen", {}, folded("Other thresholds and chances", ["Threshold", "Chance", ...HEADINGS], sweepRows, sweepNote)),
      element("p.actions.screen", {}, button("Download the years as CSV", saveYears), button("Print", () => print()))));
}
