// A served copy of a project, behind a reverse proxy with a path prefix, and a browser that notes what goes wrong.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

import axe from "axe-core";
import { chromium } from "playwright-core";

const PROGRAM = resolve("target/release/floodcast");
const PREFIX = "/rivers/floods";
export const HOSTILE = `<script>alert("x")</script> & <img src=x onerror=alert(1)>`;

export const launch = () => chromium.launch({ executablePath: "/usr/bin/chromium", args: ["--no-sandbox"] });

export class Project {
  constructor(original) {
    this.folder = mkdtempSync(join(tmpdir(), "floodcast-"));
    this.now = "2020-06-01T06:00:00Z";
    if (original) cpSync(original, this.folder, { recursive: true });
  }

  get options() {
    return { cwd: this.folder, env: { ...process.env, FLOODCAST_NOW: this.now }, encoding: "utf8", stdio: "pipe" };
  }

  write(name, text) {
    writeFileSync(join(this.folder, name), text);
  }

  run(command) {
    return execFileSync(PROGRAM, command.split(" "), this.options);
  }

  /** Its address. Whatever lies outside the prefix is a 404. `settings` may be a function of that address. */
  async serve(settings = "") {
    let port;
    this.proxy = createServer((asked, reply) => {
      if (!asked.url.startsWith(`${PREFIX}/`)) return reply.writeHead(404).end();
      const onward = { host: "127.0.0.1", port, path: asked.url.slice(PREFIX.length), method: asked.method, headers: asked.headers };
      asked.pipe(request(onward, (answer) => answer.pipe(reply.writeHead(answer.statusCode, answer.headers))).on("error", () => reply.destroy()));
    }).listen(0, "127.0.0.1");
    await once(this.proxy, "listening");
    const address = `http://127.0.0.1:${this.proxy.address().port}${PREFIX}`;
    this.write("floodcast.toml", `public_url = "${address}"\n${settings instanceof Function ? settings(address) : settings}`);
    this.server = spawn(PROGRAM, ["serve", "--listen", "127.0.0.1:0"], this.options);
    port = /:(\d+)/.exec(await once(this.server.stdout, "data"))[1];
    return address;
  }

  async stop() {
    this.server.kill("SIGKILL");
    await once(this.server, "exit");
    this.proxy.close().closeAllConnections();
    rmSync(this.folder, { recursive: true });
  }
}

/** A page whose `faults` are its console errors, dialogs, and requests to any other address, which are not made. */
export async function watched(browser, address, width = 1280, options = {}) {
  const page = await (await browser.newContext({ viewport: { width, height: 800 }, ...options })).newPage();
  page.faults = [];
  page.on("console", (message) => message.type() === "error" && page.faults.push(`${message.text()} ${message.location().url}`));
  page.on("pageerror", (error) => page.faults.push(error.message));
  page.on("dialog", (dialog) => page.faults.push("a dialog") && dialog.dismiss());
  await page.route((url) => !url.href.startsWith(`${address}/`), (route) => page.faults.push(route.request().url()) && route.abort());
  return page;
}

/** Clicks a link, and waits for the next page's scripts, which change some of its links. */
export async function follow(link) {
  await link.click();
  await link.page().waitForLoadState();
}

export async function assertSound(page) {
  await page.waitForLoadState("networkidle");
  await page.evaluate(axe.source);
  const { passes, violations } = await page.evaluate(() => window.axe.run());
  assert.ok(passes.length > 0, `axe checked nothing on ${page.url()}`);
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  assert.deepEqual(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`), [], page.url());
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${page.url()} is too wide`);
  assert.deepEqual(page.faults, []);
}

export const text = async (page, selector) => (await page.locator(selector).first().innerText()).replace(/\s+/g, " ");

export const sheets = async (page, options) => Number(/\/Count (\d+)/.exec(await page.pdf(options))[1]);
