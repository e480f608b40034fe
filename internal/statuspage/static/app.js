// Talks to the gateway, and answers the keyboard and the mouse.

import { h, update } from "./dom.js";
import { relative, result } from "./format.js";
import { overview, requests } from "./overview.js";
import { condition, labels, pressKey, provider } from "./provider.js";

const pollEveryMs = 3000;
const pollTimeoutMs = 10000;
const tokenKey = "x-adapter-token";

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const tokenField = /** @type {HTMLInputElement} */ (part("token"));

/** @type {State | undefined} */
let state;
/** Why the state is missing or old. */
let trouble = "";
let timer = 0;
let polls = 0;
/** @type {Set<string>} */
const pressed = new Set();

class Refusal extends Error {
  /** @param {Fault} fault */
  constructor(fault) {
    super(`${fault.code}: ${fault.message}`);
    this.code = fault.code;
  }
}

/** @param {unknown} error */
const explain = (error) => (error instanceof Refusal ? error.message : "The gateway does not answer. To learn why, run: x-adapter doctor");

/** @param {string} route @param {RequestInit} init @returns {Promise<unknown>} */
async function call(route, init) {
  const headers = new Headers(init.headers);
  const token = sessionStorage.getItem(tokenKey);
  // A header holds bytes, and the gateway compares them with the token's UTF-8.
  if (token) headers.set("Authorization", `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`);
  const reply = await fetch(`/ui/api/${route}`, { ...init, headers });
  const body = await reply.json();
  if (!reply.ok) throw new Refusal(body.error);
  return body;
}

/** Reads the state now, and again for as long as the tab is shown. The latest call wins. */
async function poll() {
  clearTimeout(timer);
  const mine = ++polls;
  if (document.hidden) return;
  try {
    const next = await call("state", { signal: AbortSignal.timeout(pollTimeoutMs) });
    if (mine !== polls) return;
    [state, trouble] = [/** @type {State} */ (next), ""];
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
  part("refusal").textContent = sessionStorage.getItem(tokenKey) ? "The gateway refused that token." : "";
  sessionStorage.removeItem(tokenKey);
  [state, trouble] = [undefined, ""];
  render();
  part("login").hidden = false;
  tokenField.focus();
}

const selectedTab = () => /** @type {HTMLElement | null} */ (part("tabs").querySelector("[aria-selected=true]"));

const selecting = () => getSelection()?.type === "Range";

function render() {
  const notices = trouble ? [trouble] : (state?.warnings ?? []);
  update(part("notices"), notices.map((text) => h("p", { class: "notice" }, text)));
  part("content").hidden = !state;
  part("content").classList.toggle("stale", trouble !== "");
  // Selected text is about to be copied, so its row must neither change nor drop off the list.
  const held = state !== undefined && part("panel").hasChildNodes() && selecting();
  part("held").hidden = !held;
  if (held) return;
  update(part("summary"), [state && `${location.host} · version ${state.version} · started ${relative(state.startedAt, state.now)}`]);
  if (!state) return;

  const known = state;
  /** @type {{id: string, name: string, mark: Record<string, string>, draw: () => Child[]}[]} */
  const views = [
    { id: "overview", name: "Overview", mark: {}, draw: () => overview(known) },
    { id: "requests", name: "Requests", mark: {}, draw: () => requests(known) },
    ...known.providers.map((p) => {
      const [tone, title] = condition(p);
      return { id: `provider-${p.id}`, name: p.id, mark: { class: `badge ${tone}`, title }, draw: () => provider(p, known.now, pressed) };
    }),
  ];
  const shown = views.find((view) => `#${view.id}` === location.hash) ?? views[0];
  update(part("tabs"), views.map((view) => h("button", {
    id: `tab-${view.id}`, "data-key": view.id, role: "tab", ...view.mark,
    "aria-controls": "panel", "aria-selected": String(view === shown), tabindex: view === shown ? 0 : -1,
  }, view.name)));
  part("panel").setAttribute("aria-labelledby", `tab-${shown.id}`);
  update(part("panel"), shown.draw());
}

function showView() {
  getSelection()?.removeAllRanges();
  render();
  selectedTab()?.focus();
}

/** @param {Element} tab */
function select(tab) {
  history.replaceState(null, "", `#${tab.getAttribute("data-key")}`);
  showView();
}

/** @param {string} title @param {string[]} lines @param {boolean} failed */
function announce(title, lines, failed) {
  part("result").replaceChildren(h("div", { class: failed ? "card failed" : "card" },
    h("div", {}, h("strong", {}, title), ...lines.map((line) => h("p", { class: "note" }, line))),
    h("button", { "data-dismiss": "" }, "Close")));
}

function closeResult() {
  if (part("result").contains(document.activeElement)) part("panel").focus({ preventScroll: true });
  part("result").replaceChildren();
}

/** @param {string} button @param {string} id @param {string | undefined} model */
async function press(button, id, model) {
  const key = pressKey(button, id, model);
  if (pressed.has(key)) return;
  pressed.add(key);
  getSelection()?.removeAllRanges();
  render();
  const title = `${id}: ${labels[button] ?? "Model lists"}`;
  announce(title, ["Working…"], false);
  try {
    const init = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ provider: id, model }) };
    const report = /** @type {ButtonReport} */ (await call(button, init));
    announce(title, report.message ? [report.message] : report.keys.map(result), report.keys.some((r) => r.error));
  } catch (error) {
    announce(title, [explain(error)], true);
  }
  pressed.delete(key);
  await poll();
}

document.addEventListener("click", ({ target }) => {
  const control = target instanceof Element && target.closest("button");
  if (!control) return;
  const { button, provider: id, model, dismiss } = control.dataset;
  if (button && id) press(button, id, model);
  else if (control.getAttribute("role") === "tab") select(control);
  else if (dismiss !== undefined) closeResult();
});

document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  closeResult();
  if (!part("held").hidden) getSelection()?.removeAllRanges();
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
  sessionStorage.setItem(tokenKey, tokenField.value.trim());
  tokenField.value = "";
  poll();
});

window.addEventListener("hashchange", showView);
document.addEventListener("selectionchange", () => {
  if (!part("held").hidden && !selecting()) render();
});
document.addEventListener("visibilitychange", poll);
poll();
