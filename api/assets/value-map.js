// A map of gauges, coloured with the colours of its legend.

import { createMap } from "./basemap.js";
import { byId, element } from "./dom.js";
import { dotLayer, sprite } from "./dots.js";

/** @param {HTMLElement} container */
function draw(container) {
  /** @type {[string, string, number, number, string, string][]} */
  const rows = JSON.parse(container.dataset.dots ?? "[]");
  const disc = (/** @type {string} */ key) => sprite(rows.length > 100 ? 10 : 16, (context) => {
    Object.assign(context, { fillStyle: getComputedStyle(byId(`class-${key}`)).backgroundColor, strokeStyle: "#52606d", lineWidth: 1.5 });
    context.arc(10, 10, 9, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
  });
  const sprites = Object.fromEntries(["none", "0", "1", "2", "3", "4"].map((key) => [key, [disc(key)]]));
  const dots = rows.map(([name, id, lon, lat, key, value]) => ({ name, id, lon, lat, value, sprites: sprites[key] }));
  const map = createMap(container, dots.map(({ lat, lon }) => [lat, lon]));
  // The mouse wheel scrolls the page instead of zooming the map.
  map.scrollWheelZoom.disable();
  dotLayer(map, (/** @type {(typeof dots)[0]} */ { name, id, lat, lon, value }) => {
    const link = `gauges/${encodeURIComponent(id)}${container.dataset.linkEnding}`;
    const content = element("div", {}, element("a", { href: link }, name), element("div", {}, `${container.dataset.title}: ${value}`));
    L.popup().setLatLng([lat, lon]).setContent(content).openOn(map);
  })(dots);
}

const container = document.getElementById("map");
if (container) draw(container);
