// An operator adds a river in Chromium. Every feed points at the test's own proxy, which has no weather.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { HOSTILE, Project, assertSound, follow, launch, text, watched } from "./harness.js";

const FEEDS = "open_meteo_archive open_meteo_forecast open_meteo_ensemble open_meteo_previous_runs open_meteo_flood ecmwf gefs cpc chirps jrc_flood_maps ghs_pop".split(" ");
const project = new Project();
let address, browser, key;

/** Two valleys of 14 and 6 rows flow east, and meet in the last column. */
function direction(row, column) {
  if (row === 0 || row > 20 || column === 0 || column > 28) return 0;
  const river = row <= 14 ? 14 : 15;
  if (row === river) return column < 28 ? 1 : [4, 0][river - 14];
  return row < river ? 4 : 64;
}

before(async () => {
  const rows = Array.from({ length: 30 }, (_, row) => Array.from({ length: 30 }, (_, column) => direction(row, column)).join(" "));
  project.write("valleys.asc", ["ncols 30", "nrows 30", "xllcorner 9", "yllcorner 50", "cellsize 0.01", ...rows].join("\n"));
  project.run("init");
  key = project.run("key create ops --role operator").trim();
  const settings = (own) => `basins.directions = "valleys.asc"\n[feeds.urls]\n${FEEDS.map((name) => `${name} = "${new URL(own).origin}/none"`).join("\n")}`;
  [address, browser] = await Promise.all([project.serve(settings), launch()]);
});
after(() => Promise.all([browser.close(), project.stop()]));

test("a click between two rivers gives choices, and the chosen basin becomes a gauge", async () => {
  const page = await watched(browser, address, 360);
  await page.goto(`${address}/add#11/50.152/9.205`);
  await page.getByLabel("Your key").fill(key);
  await page.locator("#map").click();
  await page.getByText("More than one river").waitFor();
  assert.ok(await page.locator("#confirm").isHidden());
  await page.getByRole("button", { name: /^95.\d km²/ }).click();
  await page.getByLabel("River and place").fill(HOSTILE);
  assert.match(await text(page, "#basin"), /This basin has 95.\d km²/);
  await assertSound(page);
  await page.getByRole("button", { name: "Add this river" }).click();
  await page.getByRole("link", { name: "Open its page" }).waitFor();
  assert.match(await text(page, "#jobs"), /Open-Meteo answered 404/);
  await assertSound(page);
  await follow(page.getByRole("link", { name: "Open its page" }));
  assert.ok((await text(page, "h1")).includes(HOSTILE));
});
