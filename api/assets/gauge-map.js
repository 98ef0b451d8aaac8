// The gauge page's map of the flood.

import { createMap } from "./basemap.js";
import { byId, element, failure, notice } from "./dom.js";
import { floodLayer } from "./flood-layer.js";

const container = byId("map");
const place = JSON.parse(container.dataset.place ?? "");
const hasView = location.hash !== "";
const map = createMap(container, [place]);
// The page must still scroll under the pointer.
map.scrollWheelZoom.disable();
try {
  const { layer, legend } = await floodLayer(container.dataset.gauge ?? "");
  layer.addTo(map);
  L.circleMarker(place, { radius: 8, color: "#102a43", weight: 3, fillColor: "#fff", fillOpacity: 1 })
    .bindTooltip(element("span", {}, "Gauge"), { permanent: true, direction: "right", offset: [8, 0] }).addTo(map);
  if (!hasView) map.fitBounds(layer.getBounds(), { animate: false });
  byId("flood-legend").append(legend);
} catch (error) {
  byId("flood-legend").append(notice(`${failure("The flood could not be drawn", error)} The map says nothing of floods.`));
}
