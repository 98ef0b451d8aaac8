// A map of gauges that take the colours of the legend beside it.

import { createMap } from "./basemap.js";
import { byId, element } from "./dom.js";
import { dotLayer, sprite } from "./dots.js";

/** @param {HTMLElement} container */
function draw(container) {
  /** @type {[string, string, number, number, string, string][]} */
  const rows = JSON.parse(container.dataset.dots ?? "[]");
  const disc = (/** @type {string} */ key) => sprite(rows.length > 100 ? 10 : 16, (pen) => {
    Object.assign(pen, { fillStyle: getComputedStyle(byId(`class-${key}`)).backgroundColor, strokeStyle: "#52606d", lineWidth: 1.5 });
    pen.arc(10, 10, 9, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  });
  const sprites = Object.fromEntries(["none", "0", "1", "2", "3", "4"].map((key) => [key, [disc(key)]]));
  const dots = rows.map(([name, link, lon, lat, key, value]) => ({ name, link, lon, lat, value, sprites: sprites[key] }));
  const map = createMap(container, dots.map(({ lat, lon }) => [lat, lon]));
  // The page scrolls past it.
  map.scrollWheelZoom.disable();
  dotLayer(map, (/** @type {(typeof dots)[0]} */ { name, link, lat, lon, value }) => {
    const content = element("div", {}, element("a", { href: link }, name), element("div", {}, `${container.dataset.title}: ${value}`));
    L.popup().setLatLng([lat, lon]).setContent(content).openOn(map);
  })(dots);
}

const container = document.getElementById("map");
if (container) draw(container);
