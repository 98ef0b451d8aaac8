// Observed against forecast flow over the years, with zoom.

import { byId, element, failure, fetchJson } from "./dom.js";

const DAY_S = 86400;
const HEIGHT_PX = 300;
/** For each button: by how many widths the view moves, and by what factor it widens. */
const MOVES = /** @type {Record<string, number[]>} */ ({ earlier: [-0.5, 1], later: [0.5, 1], in: [0, 0.5], out: [0, 2] });

/** @param {HTMLElement} container */
async function draw(container) {
  /** @type {{first_day: string, flows_m3s: (number | null)[][]}} */
  const { first_day, flows_m3s: [observed, low, median, high] } = await fetchJson(container.dataset.source ?? "");
  const times = observed.map((_, day) => Date.parse(first_day) / 1000 + day * DAY_S);
  const date = (/** @type {number} */ seconds) => new Date(1000 * seconds).toISOString().slice(0, 10);
  const urlRange = location.hash.slice(1).split("/").map((day) => Date.parse(day) / 1000);
  const chart = new uPlot({
    width: container.clientWidth,
    height: HEIGHT_PX,
    tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), "Etc/UTC"),
    series: [
      { label: "Day", value: (_, seconds) => (seconds ? date(seconds) : "–") },
      { label: "5 %", stroke: "#a9cdec", width: 0 },
      { label: "95 %", stroke: "#a9cdec", width: 0 },
      { label: "Observed", stroke: "#1b2733", width: 1.2 },
      { label: "Median", stroke: "#1b7fd0", width: 1.2 },
    ],
    bands: [{ series: [2, 1], fill: "#cde2f4" }],
    axes: [
      { space: 80, values: (_, ticks, _axis, _space, step) => ticks.map((tick) => date(tick).slice(0, step > 27 * DAY_S ? 7 : 10)) },
      { label: "m³/s", labelSize: 18 },
    ],
    hooks: {
      setScale: [({ scales: { x } }, key) => {
        const isWhole = x.min === times[0] && x.max === times.at(-1);
        if (key === "x" && x.min != null && x.max != null && (location.hash || !isWhole)) history.replaceState(null, "", `#${date(x.min)}/${date(x.max)}`);
      }],
    },
  }, [times, low, high, observed, median], container);
  if (urlRange[0] < urlRange[1]) chart.setScale("x", { min: urlRange[0], max: urlRange[1] });
  window.addEventListener("resize", () => chart.setSize({ width: container.clientWidth, height: HEIGHT_PX }));

  for (const button of byId("zoom").querySelectorAll("button")) {
    button.addEventListener("click", () => {
      const [[shift, factor], { min = 0, max = 0 }, last] = [MOVES[button.value], chart.scales.x, times[times.length - 1]];
      const width = Math.min(Math.max((max - min) * factor, 14 * DAY_S), last - times[0]);
      const from = Math.min(Math.max((min + max - width) / 2 + shift * width, times[0]), last - width);
      chart.setScale("x", { min: from, max: from + width });
    });
  }
}

const container = document.getElementById("history");
if (container) draw(container).catch((error) => container.append(element("p.notice", {}, failure("The chart could not be loaded", error))));
