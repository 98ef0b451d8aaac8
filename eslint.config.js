import js from "@eslint/js";
import globals from "globals";

const vendored = { L: false, topojson: false, uPlot: false, SwaggerUIBundle: false };

export default [
  { ignores: ["api/assets/vendor", "target"] },
  js.configs.recommended,
  { files: ["api/**"], languageOptions: { globals: { ...globals.browser, ...vendored } } },
  { files: ["tests/**", "benchmarks/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
