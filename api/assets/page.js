// The script that every page loads: print buttons and automatic reloads.

const RELOAD_MS = 10 * 60 * 1000;

for (const button of document.querySelectorAll(".print")) button.addEventListener("click", () => window.print());

// Reload, so that a page left open does not show an old forecast as the latest. The clock is polled because timers
// stop while a laptop sleeps.
if (document.querySelector(".banner.current, .banner.old, .banner.stale")) {
  const loadedAt = Date.now();
  const isInUse = () => document.querySelector("#subscriptions li") !== null;
  setInterval(() => Date.now() - loadedAt > RELOAD_MS && !isInUse() && location.reload(), 5000);
}

// Paper cannot unfold anything.
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((details) => (details.open = true)));

export {};
