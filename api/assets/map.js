// The home page's map: gauges by severity, and the basin of the selected gauge.

import { createMap } from "./basemap.js";
import { byId, element, failure, fetchJson } from "./dom.js";
import { dotLayer, sprite } from "./dots.js";

/** Each severity's name, size in pixels and z-order, indexed by the server's severity number. */
const SEVERITIES = /** @type {const} */ ([
  ["unknown", 17, 1], ["normal", innerWidth < 760 ? 15 : 20, 0], ["warning", 22, 2], ["danger", 23, 3], ["extreme", 27, 4],
]);

/**
 * @param {string} name The id of the symbol in the page.
 * @param {number} sizePx
 */
function symbol(name, sizePx) {
  return sprite(sizePx, (context) => {
    const [outline, fill, stroke, width] = ["d", "fill", "stroke", "stroke-width"].map((key) => byId(name).getAttribute(key) ?? "");
    Object.assign(context, { fillStyle: fill, strokeStyle: stroke, lineWidth: Number(width) });
    context.fill(new Path2D(outline));
    context.stroke(new Path2D(outline));
  });
}

const SPRITES = SEVERITIES.map(([name, sizePx]) => symbol(name, sizePx));
const WATCH = symbol("watch", 22);

const [container, note] = [byId("map"), byId("map-note")];
const runQuery = document.body.dataset.runQuery ?? "";
const map = createMap(container, JSON.parse(container.dataset.extent ?? "[]"));
const basin = L.geoJSON(undefined, { style: { color: "#125c93", weight: 2, fillOpacity: 0.12 }, interactive: false }).addTo(map);
const show = dotLayer(map, (/** @type {import("./dots.js").Dot & {id: string}} */ dot) => choose(dot.id, false));

/** @param {string | undefined} id */
function saveSelectionInUrl(id) {
  const address = new URL(location.href);
  if (id) address.searchParams.set("gauge", id);
  else address.searchParams.delete("gauge");
  history.replaceState(null, "", address);
}

/**
 * @param {string} id
 * @param {boolean} shouldPan Whether to move the map to the gauge.
 */
async function choose(id, shouldPan) {
  const path = `gauges/${encodeURIComponent(id)}${runQuery}`;
  try {
    const { geometry, properties } = await fetchJson(`v1/${path}`);
    const place = L.latLng(geometry.coordinates[1], geometry.coordinates[0]);
    map.closePopup();
    if (properties.basin) basin.addData(properties.basin);
    if (shouldPan) map.fitBounds(basin.getBounds().extend(place), { maxZoom: properties.basin ? 9 : 6, padding: [80, 80], animate: false });
    const state = [properties.trend, `confidence: ${properties.confidence.replace("_", " ")}`, properties.degraded && "degraded inputs"];
    const content = element("div", {},
      element("a", { href: path }, element("strong", {}, properties.name)),
      element("div", {}, element("strong", {}, properties.severity), ...state.filter(Boolean).map((part) => ` · ${part}`)),
      element("div", {}, properties.reason ?? ""),
      element("div", {}, properties.watch ? `Watch: a flood is possible by ${properties.watch_until}.` : ""),
      element("strong", {}, properties.severity === "unknown" && properties.alert_id ? "Its alert stays open." : ""));
    L.popup({ offset: [0, -2] }).setLatLng(place).setContent(content).openOn(map);
    saveSelectionInUrl(id);
  } catch (error) {
    note.textContent = failure("That gauge could not be shown", error);
  }
}

let latestLoad = 0;
let isSampled = false;

/** @param {string} [bbox] */
async function load(bbox = "") {
  const thisLoad = ++latestLoad;
  try {
    /** @type {{one_in: number, dots: [string, string, number, number, number, number, boolean][]}} */
    const { one_in, dots } = await fetchJson(`map.json${runQuery || "?"}&bbox=${bbox}`);
    if (thisLoad !== latestLoad) return;
    const zOrder = (/** @type {(typeof dots)[0]} */ dot) => SEVERITIES[Math.max(dot[4], dot[5])][2] + (dot[6] ? 0.5 : 0);
    show(dots.sort((a, b) => zOrder(a) - zOrder(b)).map(([id, name, lon, lat, severity, alertSeverity, hasWatch]) => {
      const beneath = [...(alertSeverity ? [SPRITES[alertSeverity]] : []), ...(hasWatch ? [WATCH] : [])];
      return { id, name, lon, lat, sprites: [...beneath, SPRITES[severity]] };
    }));
    note.textContent = one_in > 1 ? `All alerts and watches are shown, and one in ${one_in} of the other gauges. Zoom in for more.` : "";
    if (!bbox && one_in > 1) {
      isSampled = true;
      loadView();
    }
  } catch (error) {
    note.textContent = `${failure("The gauges could not be loaded", error)} The map says nothing of floods; reload the page.`;
  }
}

function loadView() {
  const view = map.getBounds().pad(0.1);
  const edges = [view.getWest(), view.getSouth(), view.getEast(), view.getNorth()];
  if (isSampled) load(edges.map((edge, index) => Math.sign(edge) * Math.min(Math.abs(edge), index % 2 ? 90 : 180)).join());
}

map.on("moveend", loadView).on("popupclose", () => {
  basin.clearLayers();
  saveSelectionInUrl(undefined);
});
for (const button of document.querySelectorAll("button.locate")) {
  button.addEventListener("click", () => {
    container.scrollIntoView({ block: "nearest" });
    choose(button.getAttribute("data-gauge") ?? "", true);
  });
}
load();
const chosen = new URLSearchParams(location.search).get("gauge");
if (chosen) choose(chosen, !location.hash);
