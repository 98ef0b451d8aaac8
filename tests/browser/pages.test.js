// The pages in Chromium. `make check-pages` runs this on the demo's project.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";

import { HOSTILE, Project, assertSound, follow, launch, sheets, text, watched } from "./harness.js";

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

    await follow(page.locator("#selected").getByRole("link", { name: /Fulda/ }));
    assert.match(await text(page, ".lead"), /^danger Reached 360 m³\/s on Wednesday 8 February, above the 5-year level\. Chance of being above that level on.* water level that day is [\d.]+ m, and the 5-year level is 4\.9\d m/);
    await follow(page.getByRole("link", { name: "Earlier forecast" }));
    const { days } = await (await fetch(`${address}/v1/gauges/fulda/forecast?issued=1984-02-08`)).json();
    const percent = (chance) => (chance >= 0.995 ? ">99" : Math.round(100 * chance) || "<1");
    const [inWeek, onFirstDay] = [days[6].exceedance[0].probability_within, days[0].exceedance[0].probability].map(percent);
    assert.match(await text(page, "tr:has-text('2-year')"), RegExp(`m³/s, [\\d.]+ m ${inWeek} % (\\S+ % )?${onFirstDay} %`));
    assert.match(await text(page, "tr:has-text('What happened')"), /m³\/s 360 /);
    await assertSound(page);
    for (const [units, expected] of [["cfs", /cfs 12713 /], ["m", / m 4\.53\* 4\.49 /]]) {
      await follow(page.getByRole("link", { name: units, exact: true }));
      assert.match(await text(page, "tr:has-text('What happened')"), expected);
    }

    await follow(page.getByRole("link", { name: "See its skill" }));
    assert.match(await text(page, ".verdict"), /Of 4 floods, \d+ % had a warning on the day.*emulator weather.*Persistence 4 .*Climatology 4 /);
    assert.match(await text(page, "[aria-label=Summary]"), /is useful up to \d days? ahead.* 1 Jan 1984 .*emulator weather.*never seen/);
    await page.waitForSelector("#history canvas");
    await page.getByRole("button", { name: "Zoom in" }).click();
    await page.waitForURL(/#1985-04-0\d\/1987-10-0\d/);
    await page.getByRole("combobox", { name: "Scores" }).selectOption("duel");
    await page.getByRole("button", { name: "Show" }).click();
    assert.match(await text(page, "tr:has-text('NSE of hbv')"), /0\.\d\d/);
    await assertSound(page);

    for (const name of ["Skill", "Weather"]) {
      await follow(page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name }));
      await page.waitForSelector("#map[data-drawn][data-land]");
      await assertSound(page);
    }
  });

  test(`a trigger is built, backtested and subscribed to by keyboard, at ${width} pixels`, async () => {
    const page = await watched(browser, address, width);
    await page.goto(`${address}/triggers?gauges=fulda`);
    await page.getByLabel("Name", { exact: true }).fill(HOSTILE);
    await page.getByLabel("Chance of passing it").fill("10");
    await page.reload();
    await page.getByLabel("Your key").fill(key);
    await page.keyboard.press("Enter");
    project.write("trigger.json", await page.locator("#document").textContent());
    const { activations, activation_list, flood_list } = JSON.parse(project.run("backtest trigger.json --json"));
    assert.equal((await text(page, "#backtest .lead")).split(" time")[0], `“${HOSTILE}” would have fired ${activations}`);
    assert.ok(activation_list.length > 0 && flood_list.length > 0);
    assert.equal(await page.locator(".timeline i").count(), activation_list.length + flood_list.length);
    assert.match(await text(page, "[aria-label='The rule']"), /at least a 10 % chance of passing the 2-year flood .* at Fulda/);
    const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: /Download the years/ }).click()]);
    project.run("backtest trigger.json --years years.csv");
    assert.equal(readFileSync(await file.path(), "utf8"), readFileSync(`${project.folder}/years.csv`, "utf8"));

    assert.equal(await page.getByLabel("Language").inputValue(), "en");
    await page.getByLabel("Webhook address").fill(`${address}/nobody`);
    await page.getByRole("button", { name: "Subscribe" }).dblclick();
    await page.getByRole("button", { name: "New secret" }).waitFor();
    assert.equal(project.run("subscription list").match(/sub_/g).length, 1);
    const secret = await text(page, "#subscriptions code");
    await assertSound(page);
    await page.getByLabel("Chance of passing it").fill("20");
    assert.deepEqual([await text(page, "#backtest"), await text(page, "#subscriptions code")], ["", secret]);
    await page.getByRole("button", { name: "Send a test" }).click();
    assert.match(await text(page, "#subscriptions [role=alert]"), /has not been delivered: the receiver answered 404/);
    await page.getByRole("button", { name: "End", exact: true }).click();
    await page.getByRole("button", { name: "Yes" }).click();
    await page.getByText("This key has no subscriptions").waitFor();
    assert.ok(!page.url().includes(key));
    await assertSound(page);
  });
}

test("a trigger's error is in the form's words at its field, and each stage gets its results", async () => {
  const page = await watched(browser, address);
  await page.goto(`${address}/triggers`);
  await page.getByLabel("Find a gauge").fill("fúl da");
  await page.getByRole("button", { name: /\(fulda\)/ }).click();
  await page.getByLabel("Your key").fill(key);
  await page.getByText("More conditions").click();
  await page.getByLabel("Readiness first").fill("10");
  await page.getByLabel("From so many days").fill("5");
  await page.getByText("More conditions").click();
  await page.getByRole("button", { name: "Backtest" }).click();
  assert.equal(await text(page, "#backtest .notice"), "Check “From so many days ahead”: with the other settings, it must be from 1 to 3.");
  await page.locator("input:focus[name=min_lead_days]").fill("");
  await page.getByRole("button", { name: "Backtest" }).click();
  await page.getByText("The stage “action” would have fired").waitFor();
  assert.equal(await page.locator(".timeline").count(), 2);
  assert.match(await text(page, "[aria-label='The stage “readiness” by year']"), /1984.*1984-02-0\d.*1988/);
  assert.doesNotMatch(await page.locator("#backtest").textContent(), /never|`|_/);
});

test("a link keeps the place, the selection and the day, on a phone too", async () => {
  const [desk, phone] = [await watched(browser, address, 1600), await watched(browser, address, 360)];
  const region = async (page) => new URL(await page.locator("#region").evaluate((link) => link.href)).searchParams.get("bbox").split(",").map(Number);
  await desk.goto(`${address}/`);
  await desk.getByRole("button", { name: /Locate Fulda/ }).click();
  await desk.waitForURL(/gauge=fulda/);
  const view = (await desk.evaluate(() => location.hash)).split("/").slice(0, 3).join("/");
  await follow(desk.getByRole("link", { name: "Link to this day" }));
  await follow(desk.getByRole("link", { name: "Earlier forecast" }));
  await desk.getByRole("textbox", { name: "Issue date" }).fill("1984-03-01");
  await desk.getByRole("button", { name: "Go" }).click();
  await desk.waitForURL(/1984-03-01/);
  assert.match(await text(desk, ".banner"), /No forecast was issued on 1 March 1984.*Forecast of Thu 9 February 1984/);
  await desk.locator("#selected a").waitFor();
  assert.ok(desk.url().includes(view), desk.url());

  await phone.goto(desk.url());
  await phone.locator("#selected").getByRole("link", { name: /Fulda/ }).waitFor();
  const [[west, , east], [phoneWest, , phoneEast]] = [await region(desk), await region(phone)];
  assert.ok(phoneWest <= west && east <= phoneEast && phoneEast - phoneWest < 2 * (east - west));
  await phone.getByRole("searchbox").fill(" saumon  àu ");
  await phone.keyboard.press("Enter");
  await phone.waitForURL(/gauge=au-saumon/);
  assert.ok((await phone.locator(".entries li").boundingBox()).y < 400);
  await assertSound(phone);
});

test("a hostile name is text, and its gauge is unknown", async () => {
  const page = await watched(browser, address);
  await page.goto(`${address}/?q=script`);
  await page.getByRole("button", { name: /Locate <script>/ }).click();
  await follow(page.locator("#selected").getByRole("link", { name: HOSTILE }));
  assert.ok((await text(page, "h1")).startsWith(HOSTILE));
  assert.match(await text(page, ".lead"), /^unknown Not known, and the river may be in flood/);
  await follow(page.getByRole("link", { name: "See its skill" }));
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
  for (const path of ["gauges/fulda", "", "gauges/fulda/skill", "skill", "weather", "bulletin"]) {
    await page.goto(`${address}/${path}`, { waitUntil: "networkidle" });
    if (path === "gauges/fulda") assert.ok(bytes > 5000 && bytes < 300_000, `${bytes} bytes`);
    for (const format of ["A4", "Letter"]) {
      for (const landscape of [false, true]) assert.equal(await sheets(page, { format, landscape }), 1, `${path} on ${format}, landscape: ${landscape}`);
    }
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

test("empty, old and failing states say so", async (context) => {
  const [empty, old] = [new Project(), new Project("target/demo")];
  empty.run("init");
  old.now = "1984-02-09T06:00:00Z";
  old.run("forecast");
  old.now = "1984-02-12T06:00:00Z";
  const [first, second] = [await empty.serve(), await old.serve()];
  context.after(() => Promise.all([empty.stop(), old.stop()]));
  for (const [base, path, expected] of [
    [first, "", /No gauges yet.*has not added any river/],
    [first, "weather", /no forecast of rain.*have not been scored yet/],
    [first, "skill", /Nothing has been scored/],
    [first, "bulletin", /nothing is known of any river/],
    [second, "bulletin", /out of date, and any river may be in flood.*Unchanged alerts \(1\)/],
    [second, "", /Out of date: issued 3 days ago.*3 unknown 0 normal.*Its danger alert stays open/],
    [second, "?issued=1984-02-09", /Out of date.*1 alert at unknown gauges stays open; the worst is danger/],
    [second, "gauges/baskatong", /Not known, and the river may be in flood: the latest forecast is out of date/],
    [second, "gauges/elbe", /There is no gauge "elbe".*says nothing of any river/],
  ]) {
    const page = await watched(browser, base);
    await page.goto(`${base}/${path}`);
    assert.match(await text(page, "body"), expected);
    page.faults = page.faults.filter((fault) => !fault.includes("elbe"));
    await assertSound(page);
  }
});
