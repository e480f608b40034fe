// Keeps the page up to date, and answers the keyboard and the mouse.

import { call, explain, Refusal, token } from "./api.js";
import { copy, send } from "./buttons.js";
import { h, part, update } from "./dom.js";
import { relative } from "./format.js";
import { setFilter, turnTo } from "./list.js";
import { notices } from "./notices.js";
import { firstStep } from "./start.js";
import { views } from "./views.js";

const pollEveryMs = 3000;
const pollTimeoutMs = 10000;

const tokenField = /** @type {HTMLInputElement} */ (part("token"));

/** @type {State | undefined} */
let state;
/** @type {UsageReport | undefined} */
let spent;
/** Why the state is missing or old. */
let trouble = "";
let timer = 0;
let polls = 0;

/** Reads the state now, and again for as long as the tab is shown. The latest call wins. */
async function poll() {
  clearTimeout(timer);
  const mine = ++polls;
  if (document.hidden) return;
  try {
    const init = { signal: AbortSignal.timeout(pollTimeoutMs) };
    // The gateway reads files for the usage, so only its own tab asks for it.
    const [next, report] = await Promise.all([call("state", init), wantedView() === "usage" ? call("usage", init) : spent]);
    if (mine !== polls) return;
    state = /** @type {State} */ (next);
    spent = /** @type {UsageReport | undefined} */ (report);
    trouble = "";
  } catch (error) {
    if (mine !== polls) return;
    if (error instanceof Refusal && error.code === "invalid_api_key") return askForToken();
    trouble = explain(error);
  }
  timer = setTimeout(poll, pollEveryMs);
  const signingIn = !part("login").hidden;
  part("login").hidden = true;
  render();
  if (signingIn) selectedTab()?.focus();
}

function askForToken() {
  part("refusal").textContent = token.read() ? "The gateway refused that token." : "";
  token.forget();
  state = undefined;
  trouble = "";
  render();
  part("login").hidden = false;
  tokenField.focus();
}

/** The address names a tab, and may name a variant of it: #requests/errors. */
const wantedView = () => location.hash.slice(1).split("/")[0];

const selectedTab = () => /** @type {HTMLElement | null} */ (part("tabs").querySelector("[aria-selected=true]"));

/** Text that is selected in a filter does not count. */
const selecting = () => getSelection()?.type === "Range" && !(document.activeElement instanceof HTMLInputElement);

function render() {
  update(part("outage"), [trouble && h("p", { class: "notice" }, trouble)]);
  update(part("notices"), state && !trouble ? notices(state) : []);
  part("content").hidden = !state;
  part("content").classList.toggle("stale", trouble !== "");
  // Selected text is about to be copied, so its row must neither change nor drop off the list.
  const held = state !== undefined && part("panel").hasChildNodes() && selecting();
  part("held").hidden = !held;
  if (held) return;
  update(part("summary"), [state && `${location.host} · version ${state.version} · started ${relative(state.startedAt, state.now)}`]);
  if (!state) return;

  const all = views(state, spent);
  const shown = all.find((view) => view.id === wantedView()) ?? all[0];
  update(part("tabs"), all.map((view) => h("button", {
    id: `tab-${view.id}`, "data-key": view.id, role: "tab", ...view.mark,
    "aria-controls": "panel", "aria-selected": String(view === shown), tabindex: view === shown ? 0 : -1,
  }, view.name)));
  part("panel").setAttribute("aria-labelledby", `tab-${shown.id}`);
  update(part("panel"), [state.nothingSetUp && firstStep(), ...shown.draw()]);
}

/** Renders the answer to something that the user did, which a selection must not hold back. */
function renderNow() {
  if (selecting()) getSelection()?.removeAllRanges();
  render();
}

/** The focus moves to the tab, unless the same tab only shows something else. */
function showView() {
  const before = selectedTab();
  renderNow();
  if (selectedTab() !== before) selectedTab()?.focus();
  if (wantedView() === "usage") poll();
}

/** @param {Element} tab */
function select(tab) {
  if (tab === selectedTab()) return;
  history.pushState(null, "", `#${tab.getAttribute("data-key")}`);
  showView();
}

document.addEventListener("click", (event) => {
  const control = event.target instanceof Element && event.target.closest("button");
  if (!control || control.getAttribute("aria-disabled") === "true") return;
  const { button: route, provider, model, list, page, copy: text } = control.dataset;
  const repeated = event.detail > 1; // the second half of a double click, however slow
  if (route && provider && !repeated) send({ route, provider, model }, poll);
  else if (list) turnTo(list, Number(page));
  else if (text) copy(text);
  else if (control.getAttribute("role") === "tab") select(control);
});

document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement && target.dataset.list) setFilter(target.dataset.list, target.value);
});

document.addEventListener("keydown", (event) => {
  const heldDown = event.repeat && event.key === "Enter";
  if (heldDown && event.target instanceof HTMLElement && event.target.dataset.button) event.preventDefault();
  if (event.key === "Escape" && !part("held").hidden) getSelection()?.removeAllRanges();
});

part("tabs").addEventListener("keydown", (event) => {
  const tabs = [...part("tabs").children];
  const at = tabs.indexOf(/** @type {Element} */ (event.target));
  const next = new Map([["ArrowLeft", at - 1], ["ArrowRight", at + 1], ["Home", 0], ["End", -1]]).get(event.key);
  if (next === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  select(tabs[(next + tabs.length) % tabs.length]);
});

part("login").addEventListener("submit", (event) => {
  event.preventDefault();
  token.keep(tokenField.value.trim());
  tokenField.value = "";
  poll();
});

window.addEventListener("hashchange", showView);
document.addEventListener("redraw", renderNow);
document.addEventListener("selectionchange", () => {
  if (!part("held").hidden && !selecting()) render();
});
document.addEventListener("visibilitychange", poll);
poll();
