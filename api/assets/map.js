// The home page's map: gauges by severity, and the basin and the flood of the selected gauge.

import { createMap, keepViewInLinks } from "./basemap.js";
import { badge, button, byId, element, failure, fetchJson } from "./dom.js";
import { dotLayer, sprite } from "./dots.js";
import { floodLayer } from "./flood-layer.js";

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

const [container, note, selected] = ["map", "map-note", "selected"].map(byId);
const runQuery = document.body.dataset.runQuery ?? "";
const hasView = location.hash !== "";
const locateButtons = [...document.querySelectorAll("button.locate")];
const matches = document.body.classList.contains("searching") ? locateButtons : [];
const places = matches.map((match) => JSON.parse(match.getAttribute("data-place") ?? ""));
const map = createMap(container, places.length ? places : JSON.parse(container.dataset.extent ?? "[]"));
const basin = L.geoJSON(undefined, { style: { color: "#125c93", weight: 2, fillOpacity: 0.12 }, interactive: false }).addTo(map);
const flood = L.layerGroup().addTo(map);
const show = dotLayer(map, (/** @type {import("./dots.js").Dot & {id: string}} */ dot) => choose(dot.id, false));

/** @param {string} [id] */
function setSelection(id) {
  const address = new URL(location.href);
  if (id) address.searchParams.set("gauge", id);
  else address.searchParams.delete("gauge");
  history.replaceState(null, "", address);
  keepViewInLinks();
  basin.clearLayers();
  flood.clearLayers();
  selected.hidden = !id;
}

/**
 * Shows a gauge's details beside the map, where they cannot hide its basin.
 * @param {string} id
 * @param {boolean} shouldPan Whether to move the map to the gauge.
 */
async function choose(id, shouldPan) {
  const path = `gauges/${encodeURIComponent(id)}${runQuery}`;
  try {
    const { geometry, properties } = await fetchJson(`v1/${path}`);
    const place = L.latLng(geometry.coordinates[1], geometry.coordinates[0]);
    setSelection(id);
    if (properties.basin) basin.addData(properties.basin);
    if (shouldPan) map.fitBounds(basin.getBounds().extend(place), { maxZoom: properties.basin ? 10 : 6, padding: [30, 30], animate: false });
    basin.addLayer(L.circleMarker(place, { radius: 17, color: "#102a43", weight: 2, fill: false, interactive: false }));
    const state = [properties.trend, `confidence: ${properties.confidence.replace("_", " ")}`, properties.degraded && "degraded inputs"];
    const remarks = [
      properties.reason && `Note that ${properties.reason}.`,
      properties.watch && `Watch: a flood is possible by ${properties.watch_until}.`,
      properties.severity === "unknown" && properties.alert_id && "Its alert stays open.",
      properties.model_severity && `The duty forecaster has set this. The model alone says ${properties.model_severity}.`,
      properties.forecaster_note && `Forecaster's note: ${properties.forecaster_note}`,
      properties.flood_map.people,
      ...(properties.severity !== "normal" || properties.watch || properties.flood_map.is_drawn ? properties.flood_map.limits : []),
    ];
    selected.replaceChildren(
      element("p", {}, badge(properties.severity), element("a", { href: path }, properties.name), button("✕", setSelection, { "aria-label": "Clear the selection" })),
      element("p.small", {}, state.filter(Boolean).join(" · ")),
      ...remarks.filter(Boolean).map((remark) => element("p", {}, remark)));
    if (properties.flood_map.is_drawn) await showFlood(id, properties.flood_map.source);
  } catch (error) {
    note.textContent = failure("That gauge could not be shown", error);
  }
}

/**
 * @param {string} id
 * @param {string} source
 */
async function showFlood(id, source) {
  const heading = selected.firstChild;
  const { layer, legend } = await floodLayer(id);
  // Another gauge may have been chosen meanwhile.
  if (selected.firstChild !== heading || selected.hidden) return;
  flood.addLayer(layer);
  selected.append(legend, element("p.small", {}, source), button("Zoom to the flood", () => map.fitBounds(layer.getBounds(), { animate: false })));
}

let latestLoad = 0;
let isSampled = false;

/** @param {string} [edges] */
async function load(edges = "") {
  const thisLoad = ++latestLoad;
  try {
    /** @type {{one_in: number, dots: [string, string, number, number, number, number, boolean][]}} */
    const { one_in, dots } = await fetchJson(`map.json${runQuery || "?"}&bbox=${edges}`);
    if (thisLoad !== latestLoad) return;
    const zOrder = (/** @type {(typeof dots)[0]} */ dot) => SEVERITIES[Math.max(dot[4], dot[5])][2] + (dot[6] ? 0.5 : 0);
    show(dots.sort((a, b) => zOrder(a) - zOrder(b)).map(([id, name, lon, lat, severity, alertSeverity, hasWatch]) => {
      const beneath = [...(alertSeverity ? [SPRITES[alertSeverity]] : []), ...(hasWatch ? [WATCH] : [])];
      return { id, name, lon, lat, sprites: [...beneath, SPRITES[severity]] };
    }));
    note.textContent = one_in > 1 ? `All alerts and watches are shown, and one in ${one_in} of the other gauges. Zoom in for more.` : "";
    if (!edges && one_in > 1) {
      isSampled = true;
      loadView();
    }
  } catch (error) {
    note.textContent = `${failure("The gauges could not be loaded", error)} The map says nothing of floods; reload the page.`;
  }
}

/** @param {L.LatLngBounds} view */
function bbox(view) {
  const edges = [view.getWest(), view.getSouth(), view.getEast(), view.getNorth()];
  return edges.map((edge, index) => (Math.sign(edge) * Math.min(Math.abs(edge), index % 2 ? 90 : 180)).toFixed(2)).join();
}

function loadView() {
  byId("region").setAttribute("href", `bulletin${runQuery ? `${runQuery}&` : "?"}bbox=${bbox(map.getBounds())}`);
  byId("add").setAttribute("href", `add${location.hash}`);
  if (isSampled) load(bbox(map.getBounds().pad(0.1)));
}

map.on("moveend", loadView);
for (const locate of locateButtons) {
  locate.addEventListener("click", async () => {
    await choose(locate.getAttribute("data-gauge") ?? "", true);
    for (const part of [selected, container]) part.scrollIntoView({ block: "nearest" });
  });
}
loadView();
load();
const chosen = new URLSearchParams(location.search).get("gauge") ?? (matches.length === 1 && !hasView && matches[0].getAttribute("data-gauge"));
if (chosen) choose(chosen, !hasView);
