// Creates a map with its basemap. The URL's fragment holds the view: `zoom/latitude/longitude/width/height`.

import { element, fetchJson, root } from "./dom.js";

const PAPER_PX = [830, 440];
/** @type {[string, L.PathOptions][]} */
const LAYERS = [
  ["countries", { color: "#a5adb3", weight: 0.8, fillColor: "#f7f6f1", fillOpacity: 1 }],
  ["subunits", { color: "#d3d5d2", weight: 0.8, fill: false }],
  ["lakes", { color: "#b3cfe4", weight: 0.5, fillColor: "#d6e6f2", fillOpacity: 1 }],
  ["rivers", { color: "#a4c8e3", weight: 1, fill: false }],
];

/**
 * Removes longitude jumps at the antimeridian, which would be drawn as lines across the whole map.
 * @param {any[]} coordinates
 */
function unwrap(coordinates) {
  if (typeof coordinates[0]?.[0] !== "number") return coordinates.forEach(unwrap);
  coordinates.reduce((last, point) => (point[0] += 360 * Math.round((last - point[0]) / 360)), coordinates[0][0]);
}

/** Copies the view and the selected gauge from the page's address to the controls that choose another day. */
export function keepViewInLinks() {
  const gauge = new URLSearchParams(location.search).get("gauge");
  for (const link of document.querySelectorAll(".banner a, .choices a")) {
    const address = new URL(link.getAttribute("href") ?? "", location.href);
    if (gauge) address.searchParams.set("gauge", gauge);
    else address.searchParams.delete("gauge");
    link.setAttribute("href", `${address.search || "?"}${location.hash}`);
  }
  const form = document.querySelector(".banner form");
  form?.setAttribute("action", location.hash);
  form?.querySelector("[name=gauge]")?.remove();
  if (gauge) form?.append(element("input", { type: "hidden", name: "gauge", value: gauge }));
}

/** @param {L.Map} map */
async function addLand(map) {
  const world = await fetchJson(`${root}assets/vendor/world_50m.json`);
  // The land is drawn below any tiles, so that it shows where tiles fail to load.
  const pane = map.createPane("land");
  pane.style.zIndex = "100";
  const renderer = L.canvas({ pane: "land", padding: 0.5 });
  for (const [name, style] of LAYERS) {
    const { features } = topojson.feature(world, world.objects[name]);
    for (const { geometry } of features) if (geometry) unwrap(geometry.coordinates);
    L.geoJSON(features, { style: { ...style, renderer }, interactive: false }).addTo(map);
  }
  // Close up, the basemap's coasts and rivers are kilometres off, and would be taken for the real ones.
  const update = () => (pane.hidden = map.getContainer().classList.toggle("close-up", map.getZoom() > 10));
  map.on("zoomend", update);
  update();
  map.getContainer().dataset.land = "drawn";
}

/**
 * @param {HTMLElement} container
 * @param {L.LatLngTuple[]} places The points to fit in the view, unless the URL sets a view.
 */
export function createMap(container, places) {
  const { tiles, credit } = container.dataset;
  const map = L.map(container, { zoomAnimation: false, zoomSnap: 0.25, minZoom: 0.5, maxZoom: tiles ? 16 : 15 });
  map.attributionControl.setPrefix("Leaflet").addAttribution("Natural Earth");
  if (tiles) L.tileLayer(tiles, { attribution: new Option(credit).innerHTML }).addTo(map);
  L.control.scale({ imperial: false }).addTo(map);

  const [zoom, lat, lon, width, height] = location.hash.slice(1).split("/").map(Number);
  // A link from a larger screen must show the same area, and not only its middle.
  const share = Math.min(map.getSize().x / width, map.getSize().y / height);
  if ([zoom, lat, lon].every(Number.isFinite)) map.setView([lat, lon], zoom + (share < 0.8 ? Math.floor(4 * Math.log2(share)) / 4 : 0));
  else if (places.length) map.fitBounds(places, { padding: [24, 24], maxZoom: 7 });
  else map.fitWorld();
  const saveView = () => {
    const [{ lat, lng }, { x, y }] = [map.getCenter(), map.getSize()];
    history.replaceState(null, "", `#${map.getZoom()}/${lat.toFixed(3)}/${lng.toFixed(3)}/${x}/${y}`);
    keepViewInLinks();
  };
  map.on("moveend", saveView);
  saveView();
  // There is no time to redraw before printing, so the map keeps its pixel size and is scaled to fit the paper.
  const updatePrintSize = () => {
    const { x, y } = map.getSize();
    const sizes = { "--width": `${x}px`, "--height": `${y}px`, "--fit": String(Math.min(PAPER_PX[0] / x, PAPER_PX[1] / y)) };
    for (const [name, value] of Object.entries(sizes)) container.style.setProperty(name, value);
  };
  map.on("resize", updatePrintSize);
  updatePrintSize();
  addLand(map).catch(() => map.attributionControl.addAttribution("The background could not be loaded"));
  return map;
}
