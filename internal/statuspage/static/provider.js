// The tab of one provider.

import { badge, card, h, note, table } from "./dom.js";
import { amount, quota, relative, rounded } from "./format.js";

/** The buttons by their routes, each of which but "models" is a capability. @type {Record<string, string>} */
export const labels = { validate: "Test credential", models: "Refresh models", quota: "Refresh quota", checkin: "Check in", tasks: "Run tasks" };

/** @type {Record<string, string>} */
const capabilityNames = { validate: "Credential test", quota: "Quota", checkin: "Check-in", tasks: "Tasks" };

/** @type {Record<string, string>} */
const tones = { ok: "good", success: "good", degraded: "warn", partial: "warn", invalid: "bad", error: "bad" };

/** Names a press, so that one that is under way is not sent again. @param {string} button @param {string} provider */
export const pressKey = (button, provider, model = "") => JSON.stringify([button, provider, model]);

/** @param {Provider} p @returns {[tone: string, text: string]} */
export function condition(p) {
  const inUse = p.realms.filter((realm) => realm.configured);
  if (inUse.length === 0) return ["off", "not set up"];
  if (!inUse.some((realm) => realm.up)) return ["bad", "failing"];
  return inUse.every((realm) => realm.up) && p.keys.every((key) => key.state === "ok") ? ["good", "ready"] : ["warn", "degraded"];
}

/** @param {Provider} p */
export function credentials(p) {
  if (p.keys.length > 0) return `${p.keys.filter((key) => key.state === "ok").length} of ${p.keys.length} ok`;
  return p.realms.flatMap((realm) => (realm.configured ? [realm.name || "account"] : [])).join(", ") || "none";
}

/** @param {Provider} p */
export const modelCount = (p) => (p.listed ? amount(p.models.length) : "unknown");

/** @param {Provider} p @param {string} now @param {Set<string>} pressed */
export function provider(p, now, pressed) {
  /** A busy button is not disabled, which would take the focus from it. @param {string} name @param {string} text */
  const button = (name, text, model = "") => h("button", {
    "data-button": name, "data-provider": p.id, "aria-disabled": String(pressed.has(pressKey(name, p.id, model))),
    ...(model && { "data-model": model, "aria-label": `${text} ${model}` }),
  }, text);
  const offered = Object.keys(labels).filter((name) => p.capabilities.every((c) => c.name !== name || c.supported));

  return [
    h("section", { class: "card", "data-key": p.id },
      h("div", { class: "row" }, h("h2", {}, p.name), badge(...condition(p)), p.type !== p.id && h("span", { class: "quiet" }, `type ${p.type}`)),
      p.error && h("p", { class: "note" }, `${p.error.code}: ${p.error.message}`),
      p.hidden && note(`All its models are hidden. To show them, run: x-adapter provider unhide ${p.id}`),
      h("div", { class: "row buttons" }, ...offered.map((name) => button(name, labels[name])))),
    h("div", { class: "pair" }, p.keys.length > 0 ? keys(p.keys, now) : realms(p.realms, now), capabilities(p)),
    card("Models", p.models.length === 0
      ? note(p.listed ? "The provider lists no model." : "No list has been fetched yet. Refresh models asks for one.")
      : table(["Model", "Multiplier", "Context", "Output", "In lists"], p.models.map((m) => ({
        key: m.id,
        cells: [
          [h("span", { class: m.hidden ? "quiet" : "" }, m.id), note(!m.id.endsWith(m.name) && m.name), note(m.unsupported && `unsupported, because ${m.unsupported}`)],
          m.cost, rounded(m.contextWindow), rounded(m.maxOutput),
          [button(m.hidden ? "show" : "hide", m.hidden ? "Show" : "Hide", m.id), m.hidden && badge("off", "hidden")],
        ],
      })))),
    jobs(p.jobs, now),
  ];
}

/** @param {Key[]} list @param {string} now */
const keys = (list, now) => card("Keys", table(["Fingerprint", "State", "Quota"], list.map((key) => ({
  key: key.fingerprint,
  cells: [
    h("code", {}, key.fingerprint),
    [badge(tones[key.state], key.state), note(key.lastErrorKind && `last failure: ${key.lastErrorKind}`)],
    [quota(key.quota), note(key.quotaAt && `read ${relative(key.quotaAt, now)}`)],
  ],
}))));

/** @param {Realm[]} list @param {string} now */
const realms = (list, now) => card("Logins", table(["Realm", "State", "Expires"], list.map((realm) => ({
  key: realm.name,
  cells: [
    realm.name || "account",
    realm.configured ? badge(realm.up ? "good" : "bad", realm.up ? "signed in" : "failing") : badge("off", "signed out"),
    realm.expires ? h("time", { datetime: realm.expires, title: new Date(realm.expires).toLocaleString() }, relative(realm.expires, now)) : "unknown",
  ],
}))));

/** Capabilities that are missing for the same reason share a row. @param {Provider} p */
function capabilities(p) {
  /** @param {Provider["capabilities"][number]} c */
  const row = (c) => c.reason || c.name;
  const firsts = p.capabilities.filter((c) => c === p.capabilities.find((other) => row(other) === row(c)));
  return card("Capabilities", table(["Capability", "Support"], firsts.map((first) => ({
    key: first.name,
    cells: [
      p.capabilities.filter((c) => row(c) === row(first)).map((c) => h("p", { class: "term" }, capabilityNames[c.name] ?? c.name)),
      first.supported ? badge("good", "supported") : [badge("off", "unsupported"), note(`because ${first.reason}`)],
    ],
  }))));
}

/** @param {Job[]} list @param {string} now */
const jobs = (list, now) => card("Jobs", list.length === 0
  ? note("No job is scheduled. Jobs run for the providers that you declare.")
  : table(["Job", "Schedule", "Last run", "Next run"], list.map((job) => ({
    key: job.job,
    cells: [
      job.job,
      job.schedule,
      job.lastRun && job.lastResult
        ? [badge(tones[job.lastResult] ?? "off", `${job.lastResult}, ${relative(job.lastRun, now)}`), note(job.lastError?.message)]
        : "never",
      [
        Date.parse(job.nextRun) < Date.parse(now) ? "due" : relative(job.nextRun, now),
        note(job.pausedReason && `Paused, because ${job.pausedReason}. Run: x-adapter provider jobs --resume ${job.key}`),
      ],
    ],
  }))));
