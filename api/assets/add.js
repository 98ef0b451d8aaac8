// Adds a river from a click on the map. The server does the work as jobs, which /openapi.json describes.

import { createMap } from "./basemap.js";
import { Problem, button, byId, element, failure, fetchWithKey, notice } from "./dom.js";

/**
 * @typedef {{lat: number, lon: number, area_km2: number, distance_km: number}} Choice
 * @typedef {{id: string, state: string, request: {kind: string, name?: string}, step: {name: string, done_share: number | null} | null,
 *   warnings: string[], error: string | null, choices: Choice[], gauge_id: string | null,
 *   basin: GeoJSON.Feature<GeoJSON.Geometry, Choice & {source: string}> | null}} Job
 */

/** The wait between two requests doubles up to this, which keeps the page within a key's rate limit. */
const MAX_POLL_MS = 3000;

const [point, confirmation] = ["point", "confirm"].map((id) => /** @type {HTMLFormElement} */ (byId(id)));
const [result, jobList] = [byId("basin"), byId("jobs")];
const map = createMap(byId("map"), []);
const drawn = L.geoJSON(undefined, { style: { color: "#125c93", weight: 2, fillOpacity: 0.12 }, interactive: false }).addTo(map);
/** The job of the last click. */
let basinJob = "";
let jobsTimer = 0;
/** The reply that the list shows, so that it is drawn again only if that changes. */
let shownJobs = "";

const input = (/** @type {HTMLFormElement} */ form, /** @type {string} */ name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
const area = (/** @type {number} */ km2) => `${km2.toLocaleString("en", { maximumFractionDigits: km2 < 100 ? 1 : 0 })} km²`;
const isUnfinished = (/** @type {Job} */ job) => ["queued", "running"].includes(job.state);
const sentence = (/** @type {string} */ text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

/** @type {(method: string, path: string, body?: object) => Promise<any>} */
const call = async (method, path, body) => (await fetchWithKey(method, `v1/jobs${path}`, body)).json();

/**
 * @param {Job} job
 * @param {() => unknown} afterCancel
 */
function progress({ id, step }, afterCancel) {
  const name = step?.name ?? "waiting for its turn";
  const bar = element("progress", { "aria-label": name, ...(step?.done_share ? { value: String(step.done_share) } : {}) });
  return element("p.controls", {}, sentence(name), bar, button("Cancel", () => call("POST", `/${id}/cancel`).then(afterCancel)));
}

/** @param {{lat: number | string, lon: number | string, area_km2?: number}} place */
function choose(place) {
  for (const [name, value] of Object.entries({ lat: place.lat, lon: place.lon, area_km2: place.area_km2 })) input(point, name).value = String(value ?? "");
  point.requestSubmit();
}

/** @param {Job} job */
function showBasin({ basin, choices, warnings, error, state }) {
  result.replaceChildren(...[error, ...warnings].flatMap((text) => (text ? [notice(sentence(text))] : [])), state === "cancelled" ? "Cancelled." : "");
  if (basin) {
    const { area_km2, distance_km, source } = basin.properties;
    map.fitBounds(drawn.addData(basin).getBounds(), { padding: [30, 30], animate: false });
    result.append(
      element("p", {}, element("strong", {}, `This basin has ${area(area_km2)}.`), ` It ends ${distance_km} km from your point. `,
        choices.length ? "More than one river is near that point, so choose the one that you mean." : "If it is the right one, name it."),
      element("p.small", {}, `Flow directions: ${source}.`));
  }
  for (const { lat, lon } of choices.length || !basin ? choices : [basin.properties]) {
    drawn.addLayer(L.circleMarker([lat, lon], { radius: 5, color: "#102a43", interactive: false }));
  }
  result.append(element("p.controls", {}, ...choices.map((choice) => button(`${area(choice.area_km2)}, ${choice.distance_km} km away`, () => choose(choice)))));
  confirmation.hidden = !basin || choices.length > 0;
}

async function drawBasin() {
  const [lat, lon, area_km2] = ["lat", "lon", "area_km2"].map((name) => input(point, name).valueAsNumber);
  confirmation.hidden = true;
  drawn.clearLayers();
  /** @type {Job} */
  let job = await call("POST", "", { kind: "basin", lat, lon, area_km2: area_km2 || undefined });
  basinJob = job.id;
  for (let waitMs = 400; job.id === basinJob && isUnfinished(job); waitMs = Math.min(2 * waitMs, MAX_POLL_MS)) {
    result.replaceChildren(progress(job, () => result.replaceChildren("Cancelled.")));
    await new Promise((resolve) => setTimeout(resolve, waitMs));
    job = await call("GET", `/${job.id}`);
  }
  if (job.id === basinJob) showBasin(job);
}

/** @param {Job} job */
function jobEntry(job) {
  const { request, state, gauge_id, error, warnings } = job;
  const link = element("a", { href: `gauges/${encodeURIComponent(gauge_id ?? "")}` }, "Open its page");
  return element("li", {},
    element("p", {}, request.name ?? ""),
    isUnfinished(job) ? progress(job, showJobs) : element("p", {}, ...(state === "done" ? ["Added. ", link] : [sentence(error ?? state)])),
    ...warnings.map((text) => element("p.small", {}, sentence(text))));
}

async function showJobs() {
  clearTimeout(jobsTimer);
  jobList.hidden = false;
  try {
    /** @type {Job[]} */
    const jobs = (await call("GET", "")).jobs.filter((/** @type {Job} */ job) => job.request.kind === "add");
    if (jobs.some(isUnfinished)) jobsTimer = window.setTimeout(showJobs, MAX_POLL_MS);
    if (JSON.stringify(jobs) === shownJobs) return;
    shownJobs = JSON.stringify(jobs);
    jobList.replaceChildren(element("h2", {}, "Rivers that you have added"),
      element("p.small", {}, jobs.length ? "The work goes on if you close this page." : "There are none."), element("ol.entries", {}, ...jobs.map(jobEntry)));
  } catch (error) {
    shownJobs = "";
    jobList.replaceChildren(notice(failure("Your jobs could not be loaded", error)));
    // The server may be restarting.
    if (!(error instanceof Problem && ["invalid_key", "wrong_role"].includes(error.code))) jobsTimer = window.setTimeout(showJobs, MAX_POLL_MS);
  }
}

map.on("click", ({ latlng }) => choose({ lat: latlng.lat.toFixed(5), lon: latlng.wrap().lng.toFixed(5) }));
point.addEventListener("submit", (event) => {
  event.preventDefault();
  drawBasin().catch((error) => result.replaceChildren(notice(failure("The basin could not be drawn", error))));
});
confirmation.addEventListener("submit", async (event) => {
  event.preventDefault();
  confirmation.hidden = true;
  try {
    await call("POST", "", { kind: "add", basin_job: basinJob, name: input(confirmation, "name").value });
    confirmation.reset();
    result.replaceChildren();
    await showJobs();
  } catch (error) {
    confirmation.hidden = false;
    result.replaceChildren(notice(failure("The river was not added", error)));
  }
});
byId("show-jobs").addEventListener("click", showJobs);
