// Draws the likely and the possible flood of a gauge, with its mapped area and the user's sites.

import { element, fetchJson, root } from "./dom.js";

/** @type {Record<string, [string, L.PathOptions]>} The legend's words and the style of each outline. */
const OUTLINES = {
  likely: ["Likely flood", { stroke: false, fillColor: "#0b4f9e", fillOpacity: 0.75 }],
  possible: ["Possible flood (10 % chance)", { stroke: false, fillColor: "#4dabf7", fillOpacity: 0.6 }],
  mapped_area: ["Mapped area. Outside it, nothing is known", { color: "#52606d", weight: 1.5, dashArray: "6 4", fill: false }],
};

/** @param {GeoJSON.Feature} site @param {L.LatLng} place */
function siteMarker({ properties }, place) {
  const { name, kind, flooded } = properties ?? {};
  const text = [name, kind, flooded && `flooding is ${flooded}`].filter(Boolean).join(", ");
  const style = { radius: flooded ? 6 : 3, color: "#1b2733", weight: 1, fillColor: flooded ? "#e8590c" : "#fff", fillOpacity: 1 };
  return L.circleMarker(place, style).bindTooltip(element("span", {}, text));
}

/** @param {string} text @param {L.PathOptions} style @param {string} shape */
function key(text, { fillColor, color }, shape = "") {
  const sample = element(`span.area-key${shape}`);
  sample.style.cssText = fillColor ? `background: ${fillColor}` : `border: 1.5px dashed ${color}`;
  return element("li", {}, sample, text);
}

/**
 * @param {string} gaugeId
 * @returns {Promise<{layer: L.GeoJSON, legend: HTMLElement}>}
 */
export async function floodLayer(gaugeId) {
  const flood = await fetchJson(`${root}v1/gauges/${encodeURIComponent(gaugeId)}/flood-map${document.body.dataset.runQuery ?? ""}`);
  const layer = L.geoJSON(flood, {
    style: (feature) => {
      const outline = OUTLINES[feature?.properties?.shows];
      return outline ? { ...outline[1], interactive: false } : {};
    },
    pointToLayer: siteMarker,
  });
  /** @type {GeoJSON.Feature[]} */
  const drawn = flood.features.filter((/** @type {GeoJSON.Feature} */ { geometry }) => geometry);
  const keys = Object.entries(OUTLINES).filter(([name]) => drawn.some(({ properties }) => properties?.shows === name)).map(([, own]) => key(...own));
  if (drawn.some(({ properties }) => properties?.flooded)) keys.push(key("Site in the flood", { fillColor: "#e8590c" }, ".round"));
  return { layer, legend: element("ul.legend", {}, ...keys) };
}
