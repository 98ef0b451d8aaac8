// What the vendored scripts define. Leaflet's own types declare `L`.

declare const uPlot: typeof import("uplot");
declare const topojson: { feature(topology: object, object: object): { features: any[] } };
declare function SwaggerUIBundle(options: object): void;
