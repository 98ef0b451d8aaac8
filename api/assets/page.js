// What every page does.

const RELOAD_MS = 10 * 60 * 1000;

for (const button of document.querySelectorAll(".print")) button.addEventListener("click", () => window.print());

// A screen on a wall must not go on showing an old forecast as the latest. Timers stop while a laptop sleeps.
if (document.querySelector(".banner.current, .banner.old, .banner.stale")) {
  const loadedAt = Date.now();
  setInterval(() => Date.now() - loadedAt > RELOAD_MS && location.reload(), 5000);
}

export {};
