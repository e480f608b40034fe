// The buttons that change something, and those that copy a text.

import { call, explain } from "./api.js";
import { h, redraw, speak } from "./dom.js";
import { clock, reportLines } from "./format.js";

/** A button stays busy at least this long, so that a double click or a double tap is one press. */
const leastBusyMs = 500;

/** The buttons that call an upstream, by their routes. The gateway keeps their results. @type {Record<string, string>} */
export const labels = { validate: "Test credential", models: "Refresh models", quota: "Refresh quota", checkin: "Check in", tasks: "Run tasks" };

/** @type {Set<string>} */
const busy = new Set();
/** Presses that got no report, newest first. @type {{press: Press, at: string, text: string}[]} */
const failures = [];
/** @type {{text: string, label: string} | undefined} */
let lastCopy;

/** Hide and Show are one button, so a model's key leaves the route out. @param {Press} press */
const busyKey = ({ route, provider, model }) => JSON.stringify(model ? [provider, "model", model] : [provider, route]);

/** A busy button is not disabled, which would take the focus from it. @param {Press} press @param {string} text */
export const button = (press, text, running = false) => h("button", {
  "data-button": press.route, "data-provider": press.provider, "aria-disabled": String(running || busy.has(busyKey(press))),
  ...(press.model && { "data-model": press.model, "aria-label": `${text} ${press.model}` }),
}, text);

/** @param {Line} one */
export const line = (one) => h("p", { class: one.failed ? "note bad" : "note" }, one.text);

/** The failed presses on a provider's own buttons, or on one model's. @param {string} provider @param {string} [model] */
export const failuresOn = (provider, model) => failures
  .filter(({ press }) => press.provider === provider && press.model === model)
  .map(({ at, text }) => line({ text: `${clock(at)} ${text}`, failed: true }));

/** Returns the result in words. @param {Press} press */
async function post(press) {
  const body = JSON.stringify({ provider: press.provider, model: press.model });
  try {
    const report = await call(press.route, { method: "POST", headers: { "Content-Type": "application/json" }, body });
    return reportLines(/** @type {ButtonReport} */ (report)).map((one) => one.text).join(". ");
  } catch (error) {
    const text = explain(error);
    failures.unshift({ press, at: new Date().toISOString(), text });
    return text;
  }
}

/** @param {Press} press @param {() => Promise<void>} refresh reads the state again */
export async function send(press, refresh) {
  busy.add(busyKey(press));
  redraw();
  const pause = new Promise((resolve) => setTimeout(resolve, leastBusyMs));
  const answer = post(press);
  await Promise.race([answer, pause]);
  await refresh(); // shows that slow work is under way
  speak(await answer);
  await pause;
  await refresh();
  busy.delete(busyKey(press));
  redraw();
}

/** @param {string} text */
export function copyButton(text) {
  const label = lastCopy?.text === text ? lastCopy.label : "Copy";
  return h("button", { class: "copy", "data-copy": text, "aria-label": `${label} ${text}` }, label);
}

/** @param {string} text */
export const copyable = (text) => h("span", { class: "copyable" }, h("code", {}, text), copyButton(text));

/** @param {string} text */
export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    lastCopy = { text, label: "Copied" };
  } catch {
    lastCopy = { text, label: "The browser refused to copy" };
  }
  speak(lastCopy.label);
  redraw();
}
