// A duty forecaster's morning in Chromium: twenty held alerts, the desk, and the bulletin.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { HOSTILE, Project, assertSound, follow, launch, sheets, text, watched } from "./harness.js";

const project = new Project();
/** Their ids are in the opposite order to their danger. */
const RIVERS = Array.from({ length: 20 }, (_, index) => ({ id: `r${10 + index}`, level: 11 - index / 8 }));
let address, browser, key;

before(async () => {
  project.write("floodcast.toml", "desk.review = true\nmembers = 5\ndeliver = false");
  const rows = RIVERS.map(({ id, level }, index) => `${id},River ${id},${50 + index / 9},${9 + (index % 5)},2976,${level},900,999`);
  project.write("gauges.csv", ["id,name,lat,lon,area_km2,warning_m3s,danger_m3s,extreme_m3s", ...rows].join("\n"));
  project.run("import gauges gauges.csv");
  for (const { id } of RIVERS) project.run(`import series ${process.cwd()}/assets/demo/fulda.csv --gauge ${id}`);
  project.now = "1988-08-10T06:00:00Z";
  project.run("forecast");
  key = project.run("key create duty --role forecaster").trim();
  [address, browser] = await Promise.all([project.serve("desk.review = true"), launch()]);
});
after(() => Promise.all([browser.close(), project.stop()]));

test("the map lists the likeliest flood first, and prints all alerts on one sheet", async () => {
  const page = await watched(browser, address);
  await page.goto(`${address}/`, { waitUntil: "networkidle" });
  await page.emulateMedia({ media: "print" });
  assert.deepEqual(await page.locator(".entries a:visible").allInnerTexts(), RIVERS.map(({ id }) => `River ${id}`).reverse());
  for (const landscape of [false, true]) assert.equal(await sheets(page, { format: "A4", landscape }), 1, `landscape: ${landscape}`);
});

for (const [width, id] of [[1280, "r10"], [360, "r11"]]) {
  test(`a forecaster raises a held alert, and the bulletin shows it first, at ${width} pixels`, async () => {
    const page = await watched(browser, address, width);
    await page.goto(`${address}/desk`);
    await page.getByLabel("Your key").fill(key);
    await page.keyboard.press("Enter");
    const form = page.getByRole("form", { name: `Act at River ${id}` });
    await form.getByRole("combobox").selectOption(width > 400 ? "Raise to danger" : "Raise to extreme");
    await form.getByRole("textbox").fill(HOSTILE);
    await form.getByRole("button").click();
    await page.locator("#log").getByText(`River ${id}`).waitFor();
    assert.match(await text(page, "#log tbody tr"), /duty River r1\d raised (danger|extreme) warning <script>/);
    await assertSound(page);
    if (width < 400) {
      await page.getByRole("button", { name: "Approve these 18" }).dblclick();
      await page.getByText("0 alerts held").waitFor();
      assert.equal(project.run("desk log").match(/approve/g).length, 18);
    }

    await follow(page.getByRole("link", { name: "Map" }));
    await follow(page.getByRole("link", { name: "Bulletin for this view" }));
    await follow(page.getByRole("link", { name: "de", exact: true }));
    assert.match(await text(page, "main"), /The region has 20 gauges.*Neue Warnungen \(20\)/);
    assert.match(await text(page, "tbody"), RegExp(`River ${id}.*Die Stufe des Modells ist: Warnung.*<script>`));
    await assertSound(page);
  });
}
