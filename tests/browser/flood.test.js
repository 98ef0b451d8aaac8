// The flood's extent in Chromium, on a made-up valley at the demo's Fulda.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { HOSTILE, Project, assertSound, follow, launch, sheets, text, watched } from "./harness.js";

const WGS84 = 'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433]]';
const project = new Project("target/demo");
let address, browser;

function raster(name, value) {
  const rows = Array.from({ length: 60 }, (_, row) => Array.from({ length: 100 }, (_, column) => value(Math.abs(row - 30 + 8 * Math.sin(column / 8)))).join(" "));
  project.write(`${name}.asc`, ["ncols 100", "nrows 60", "xllcorner 9.45", "yllcorner 51.16", "cellsize 0.001", ...rows].join("\n"));
  project.write(`${name}.prj`, WGS84);
}

before(async () => {
  for (const [flow, depth] of [[150, 1], [600, 5]]) {
    raster("depth", (cells) => (depth - cells / 4).toFixed(2));
    project.run(`import flood-map depth.asc --gauge fulda --discharge-m3s ${flow}`);
  }
  raster("people", () => 3);
  project.run("import population people.asc");
  project.write("sites.csv", `name,lat,lon\n"${HOSTILE.replaceAll('"', '""')}",51.19,9.5`);
  project.run("import sites sites.csv");
  [address, browser] = await Promise.all([project.serve(), launch()]);
});
after(() => Promise.all([browser.close(), project.stop()]));

test("the map and the gauge page show the likely and the possible flood, with its source", async () => {
  const page = await watched(browser, address, 360);
  await page.goto(`${address}/?gauge=fulda&issued=1984-02-08`);
  await page.getByRole("button", { name: "Zoom to the flood" }).click();
  assert.match(await text(page, "#selected"), /likely flood: about \d.*Possible flood.*daily mean flow/);
  await assertSound(page);

  await follow(page.locator("#selected").getByRole("link", { name: /Fulda/ }));
  await page.waitForSelector("#flood-legend li");
  const heights = await page.locator("#map path[fill='#0b4f9e'], #map path[fill='#4dabf7']").evaluateAll((all) => all.map((path) => path.getBBox().height));
  assert.ok(heights.length === 2 && heights[0] > heights[1] && heights[1] > 20, String(heights));
  assert.ok((await text(page, ".flood table")).includes(`${HOSTILE} likely`));
  await assertSound(page);
  assert.equal(await sheets(page, { format: "A4" }), 1);
});
