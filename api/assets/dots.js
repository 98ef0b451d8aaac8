// Draws thousands of symbols on one canvas. One DOM element for each symbol would make the map slow.

/** @typedef {{lat: number, lon: number, name: string, sprites: HTMLCanvasElement[]}} Dot */

/** Symbols are drawn in a square of 20 units. */
const UNITS = 20;
const HIT_RADIUS_PX = 14;
/** The canvas extends past the view by this fraction on each side, so that a drag needs no redraw until it ends. */
const MARGIN = 0.3;

/**
 * @param {number} sizePx
 * @param {(context: CanvasRenderingContext2D) => void} draw
 */
export function sprite(sizePx, draw) {
  const canvas = document.createElement("canvas");
  canvas.width = canvas.height = Math.ceil(sizePx * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(canvas.width / UNITS, canvas.width / UNITS);
  draw(context);
  return canvas;
}

/**
 * @template {Dot} T
 * @param {L.Map} map
 * @param {(dot: T) => void} onClick
 * @returns {(dots: T[]) => void} A function that replaces the layer's dots. Later dots are drawn on top.
 */
export function dotLayer(map, onClick) {
  const canvas = L.DomUtil.create("canvas", "", map.createPane("dots"));
  Object.assign(/** @type {HTMLElement} */ (canvas.parentElement).style, { zIndex: "450", pointerEvents: "none" });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  /** @type {{dot: T, at: L.Point}[]} Each dot with its pixel position at zoom 0. */
  let placed = [];

  function draw() {
    const [margin, scale] = [map.getSize().multiplyBy(MARGIN).round(), 2 ** map.getZoom()];
    const [size, corner] = [map.getSize().add(margin.multiplyBy(2)), map.getPixelBounds().getTopLeft().subtract(margin)];
    [canvas.width, canvas.height] = [size.x * devicePixelRatio, size.y * devicePixelRatio];
    Object.assign(canvas.style, { width: `${size.x}px`, height: `${size.y}px` });
    L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint(margin.multiplyBy(-1)));
    for (const { dot, at } of placed) {
      const x = (at.x * scale - corner.x) * devicePixelRatio;
      const y = (at.y * scale - corner.y) * devicePixelRatio;
      if (x < -UNITS || y < -UNITS || x > canvas.width + UNITS || y > canvas.height + UNITS) continue;
      for (const image of dot.sprites) context.drawImage(image, Math.round(x - image.width / 2), Math.round(y - image.width / 2));
    }
  }

  /** @param {L.LatLng} place */
  function nearest(place) {
    const target = map.project(place, 0);
    let [found, least] = [/** @type {T | undefined} */ (undefined), HIT_RADIUS_PX / 2 ** map.getZoom()];
    for (const { dot, at } of placed) {
      const distance = Math.hypot(at.x - target.x, at.y - target.y);
      if (distance <= least) [found, least] = [dot, distance];
    }
    return found;
  }

  map.on("moveend zoom resize", draw);
  map.on("click", ({ latlng }) => {
    const dot = nearest(latlng);
    if (dot) onClick(dot);
  });
  map.on("mousemove", ({ latlng }) => {
    const dot = nearest(latlng);
    map.getContainer().title = dot?.name ?? "";
    map.getContainer().style.cursor = dot ? "pointer" : "";
  });
  return (dots) => {
    placed = dots.map((dot) => ({ dot, at: map.project([dot.lat, dot.lon], 0) }));
    draw();
    map.getContainer().dataset.drawn = String(dots.length);
  };
}
