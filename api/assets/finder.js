// A search field that offers gauges by name.

import { button, byId, failure, fetchJson } from "./dom.js";

/** @param {(id: string, name: string) => unknown} onChoice */
export function gaugeFinder(onChoice) {
  const [input, found] = [/** @type {HTMLInputElement} */ (byId("finder")), byId("found")];
  input.addEventListener("input", async () => {
    const text = input.value;
    try {
      /** @type {{features: {id: string, properties: {name: string}}[]}} */
      const { features } = text.trim() ? await fetchJson(`v1/gauges?limit=8&q=${encodeURIComponent(text)}`) : { features: [] };
      if (text !== input.value) return;
      found.replaceChildren(...features.map(({ id, properties: { name } }) => button(`${name} (${id})`, () => {
        input.value = "";
        found.replaceChildren();
        input.focus();
        onChoice(id, name);
      })));
      if (text.trim() && !features.length) found.append("No gauge has that in its name or id.");
    } catch (error) {
      found.replaceChildren(failure("The search did not work", error));
    }
  });
  // Enter takes the first match, and does not send the form.
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    found.querySelector("button")?.click();
  });
}
