// Times the frames of the map while it is dragged, with its gauges and without them.
// Usage: node benchmarks/map_frames.js ADDRESS    (of a server, such as one on a folder that scale.py has left)

import { launch } from "../tests/browser/harness.js";

const browser = await launch();
for (const hasGauges of [true, false]) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  if (!hasGauges) await page.route(/map\.json/, (route) => route.fulfill({ json: { one_in: 1, dots: [] } }));
  await page.goto(process.argv[2]);
  const map = await page.waitForSelector("#map[data-drawn][data-land]");
  await page.mouse.move(800, 400);
  await page.mouse.down();
  const started = performance.now();
  for (let step = 0; step < 100; step++) {
    await page.mouse.move(800 + step, 400 + step / 2);
    await page.evaluate(() => new Promise(requestAnimationFrame));
  }
  console.log(`${await map.getAttribute("data-drawn")} gauges: ${((performance.now() - started) / 100).toFixed(0)} ms a step`);
}
await browser.close();
