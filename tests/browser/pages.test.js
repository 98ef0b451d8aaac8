// The pages in Chromium. `make check-pages` runs this on the demo's project.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import axe from "axe-core";

import { Project, launch, watched } from "./harness.js";

const HOSTILE = `<script>alert("x")</script> & <img src=x onerror=alert(1)>`;
const project = new Project("target/demo");
let address, browser, key;

before(async () => {
  project.write("odd.csv", `id,name,lat,lon,area_km2\n"a/b?&#""'","${HOSTILE.replaceAll('"', '""')}",50,10,100`);
  project.run("import gauges odd.csv");
  project.write("rating.csv", "level_m,discharge_m3s\n0.5,0\n2,100\n4,300");
  project.run("import rating rating.csv --gauge fulda");
  project.write("later.csv", "level_m,discharge_m3s\n1.5,0\n3,100\n5,300");
  project.run("import rating later.csv --gauge fulda --from 1984-02-09");
  project.run("evaluate river --from 1986-01-01 --to 1986-12-31 --weather climatology --members 5 --series other.csv");
  project.run("evaluate river --from 1986-01-01 --to 1986-12-31 --weather observed --name duel --compare hbv=other.csv");
  key = project.run("key create form").trim();
  [address, browser] = await Promise.all([project.serve("webhooks.allow = ['127.0.0.1/32']"), launch()]);
});
after(() => Promise.all([browser.close(), project.stop()]));

async function assertSound(page) {
  await page.waitForLoadState("networkidle");
  await page.evaluate(axe.source);
  const { passes, violations } = await page.evaluate(() => window.axe.run());
  assert.ok(passes.length > 0, `axe checked nothing on ${page.url()}`);
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  assert.deepEqual(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`), [], page.url());
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${page.url()} is too wide`);
  assert.deepEqual(page.faults, []);
}

const text = async (page, selector) => (await page.locator(selector).first().innerText()).replace(/\s+/g, " ");

for (const width of [1280, 360]) {
  test(`from the map to an alert, its gauge and its skill, at ${width} pixels`, async () => {
    const page = await watched(browser, address, width);
    await page.goto(`${address}/`);
    await page.waitForSelector("#map[data-drawn='4'][data-land]");
    assert.match(await text(page, ".banner"), /Thu 9 February 1984 A replay of 36 years ago.*the weather that really came/);
    assert.equal(await text(page, ".counts"), "0 extreme 1 danger 0 warning 1 unknown 2 normal");
    await page.getByRole("button", { name: /Locate Fulda/ }).click();
    await page.waitForURL(/gauge=fulda/);
    await assertSound(page);

    await page.locator(".leaflet-popup").getByRole("link", { name: /Fulda/ }).click();
    assert.match(await text(page, ".lead"), /^danger Reached 360 m³\/s on Wednesday 8 February, above the 5-year level\. Chance of that on/);
    await page.getByRole("link", { name: "Earlier forecast" }).click();
    const { days } = await (await fetch(`${address}/v1/gauges/fulda/forecast?issued=1984-02-08`)).json();
    const percent = (chance) => (chance >= 0.995 ? ">99" : Math.round(100 * chance) || "<1");
    const [inWeek, onFirstDay] = [days[6].exceedance[0].probability_within, days[0].exceedance[0].probability].map(percent);
    assert.match(await text(page, "tr:has-text('2-year')"), RegExp(`m³/s ${inWeek} % (\\S+ % )?${onFirstDay} %`));
    assert.match(await text(page, "tr:has-text('What happened')"), /m³\/s 360 /);
    await assertSound(page);
    for (const [units, expected] of [["cfs", /cfs 12713 /], ["m", / m 4\.53\* 4\.49 /]]) {
      await page.getByRole("link", { name: units, exact: true }).click();
      assert.match(await text(page, "tr:has-text('What happened')"), expected);
    }

    await page.getByRole("link", { name: "See its skill" }).click();
    assert.match(await text(page, ".verdict"), /Of 4 floods, \d+ % had a warning on the day.*emulator weather.*Persistence 4 .*Climatology 4 /);
    assert.match(await text(page, "[aria-label=Summary]"), /beats both persistence and climatology up to \d days? ahead.* 1 Jan 1984 .*emulator weather.*never seen/);
    await page.waitForSelector("#history canvas");
    await page.getByRole("button", { name: "Zoom in" }).click();
    await page.waitForURL(/#1985-04-0\d\/1987-10-0\d/);
    await page.getByRole("combobox", { name: "Scores" }).selectOption("duel");
    await page.getByRole("button", { name: "Show" }).click();
    assert.match(await text(page, "tr:has-text('NSE of hbv')"), /0\.\d\d/);
    await assertSound(page);

    for (const name of ["Skill", "Weather"]) {
      await page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name }).click();
      await page.waitForSelector("#map[data-drawn][data-land]");
      await assertSound(page);
    }
  });

  test(`a trigger is built, backtested and subscribed to by keyboard, at ${width} pixels`, async () => {
    const page = await watched(browser, address, width);
    await page.goto(`${address}/triggers?gauges=fulda`);
    await page.getByLabel("Name", { exact: true }).fill(HOSTILE);
    await page.getByLabel("Chance of passing it").fill("10");
    await page.goto(page.url());
    await page.getByLabel("Your key").fill(key);
    await page.keyboard.press("Enter");
    project.write("trigger.json", await page.locator("#document").textContent());
    const { activations, activation_list, flood_list } = JSON.parse(project.run("backtest trigger.json --json"));
    assert.equal((await text(page, "#backtest .lead")).split(" time")[0], `“${HOSTILE}” would have fired ${activations}`);
    assert.ok(activation_list.length > 0 && flood_list.length > 0);
    assert.equal(await page.locator(".timeline i").count(), activation_list.length + flood_list.length);
    await page.getByLabel("Webhook address").fill(`${address}/nobody`);
    await page.keyboard.press("Enter");
    assert.match(await text(page, "#subscribed .notice"), /whsec_/);
    assert.ok(!page.url().includes(key));
    await assertSound(page);
  });
}

test("a hostile name is text, and its gauge is unknown", async () => {
  const page = await watched(browser, address);
  await page.goto(`${address}/?q=script`);
  await page.getByRole("button", { name: /Locate <script>/ }).click();
  await page.locator(".leaflet-popup").getByRole("link", { name: HOSTILE }).click();
  assert.ok((await text(page, "h1")).startsWith(HOSTILE));
  assert.match(await text(page, ".lead"), /^unknown Not known, and the river may be in flood/);
  await page.getByRole("link", { name: "See its skill" }).click();
  assert.match(await text(page, "main"), /have not been scored against a record/);
  await assertSound(page);
});

test("each page prints on one sheet, and the gauge's is light", async () => {
  const page = await watched(browser, address);
  let bytes = 0;
  page.on("requestfinished", async (request) => {
    const { responseBodySize } = await request.sizes();
    bytes += responseBodySize;
  });
  for (const path of ["gauges/fulda", "", "gauges/fulda/skill", "skill", "weather"]) {
    await page.goto(`${address}/${path}`, { waitUntil: "networkidle" });
    if (path === "gauges/fulda") assert.ok(bytes > 5000 && bytes < 300_000, `${bytes} bytes`);
    for (const format of ["A4", "Letter"]) assert.equal(/\/Count (\d+)/.exec(await page.pdf({ format }))[1], "1", `${path} on ${format}`);
  }
});

test("the API browser works offline", async () => {
  const page = await watched(browser, address);
  await page.goto(`${address}/docs#/Alerts/list_alerts`);
  await page.getByRole("button", { name: "Try it out" }).click();
  await page.getByRole("button", { name: "Execute" }).click();
  assert.match(await text(page, ".live-responses-table"), /200.*"gauge_id": "fulda"/);
  assert.deepEqual(page.faults, []);
});

test("empty, old and failing states say so, and what to do", async (context) => {
  const [empty, old] = [new Project(), new Project("target/demo")];
  empty.run("init");
  old.now = "1984-02-09T06:00:00Z";
  old.run("forecast");
  old.now = "1984-02-12T06:00:00Z";
  const [first, second] = [await empty.serve(), await old.serve()];
  context.after(() => Promise.all([empty.stop(), old.stop()]));
  for (const [base, path, expected] of [
    [first, "", /No gauges yet.*floodcast add/],
    [first, "weather", /floodcast run.*floodcast evaluate weather/],
    [first, "skill", /floodcast evaluate river/],
    [second, "", /Out of date: issued 3 days ago.*3 unknown 0 normal.*Its danger alert stays open/],
    [second, "?issued=1984-02-09", /Out of date.*1 alert at unknown gauges stays open; the worst is danger/],
    [second, "gauges/baskatong", /Not known, and the river may be in flood: the latest forecast is out of date/],
    [second, "gauges/fulda?issued=1990-01-01", /No forecast was issued on 1990-01-01.*says nothing of any river/],
  ]) {
    const page = await watched(browser, base);
    await page.goto(`${base}/${path}`);
    assert.match(await text(page, "body"), expected);
    page.faults = page.faults.filter((fault) => !fault.includes("1990-01-01"));
    await assertSound(page);
  }
});
