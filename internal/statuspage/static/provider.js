// The tab of one provider.

import { button, failuresOn, labels, line } from "./buttons.js";
import { explained, hasFailed, stateOf } from "./condition.js";
import { badge, card, h, note, remedy, table } from "./dom.js";
import { amount, clock, quota, relative, reportLines } from "./format.js";
import { pagedTable } from "./list.js";
import { models } from "./models.js";

const resultsPerPage = 5;
const claimsPerPage = 10;

/** @type {Record<string, string>} */
const capabilityNames = { validate: "Credential test", quota: "Quota", checkin: "Check-in", tasks: "Tasks" };

/** @type {Record<string, string>} */
const tones = { success: "good", accepted: "good", partial: "warn", unconfirmed: "warn", error: "bad", refused: "bad" };

/** @param {Provider} p @param {string} now */
export const provider = (p, now) => [
  heading(p, now),
  p.presses.length > 0 && results(p),
  credentials(p, now),
  p.claims.length > 0 && claims(p),
  models(p),
  h("div", { class: "pair" }, capabilities(p), p.jobs.length > 0 && jobs(p.jobs, now)),
];

/** @param {Provider} p @param {string} now */
function heading(p, now) {
  const offered = Object.keys(labels).filter((route) => p.capabilities.every((c) => c.name !== route || c.supported));
  /** @param {string} route */
  const running = (route) => p.presses.some((press) => press.button === route && press.running);
  // The buttons come before the state, so that a longer cause does not move them from under the pointer.
  return h("section", { class: "card", "data-key": "heading" },
    h("div", { class: "row" }, h("h2", {}, p.name), p.type !== p.id && h("span", { class: "quiet" }, `type ${p.type}`)),
    h("div", { class: "row buttons" }, ...offered.map((route) => button({ route, provider: p.id }, labels[route], running(route)))),
    h("div", { id: "state" }, ...stateOf(p, now)),
    ...failuresOn(p.id));
}

/** @param {Provider} p */
const results = (p) => card("Results", ...pagedTable({
  name: `results-${p.id}`, headings: ["Button", "Result"], items: p.presses, pageSize: resultsPerPage,
  row: (press) => ({
    key: String(press.number),
    cells: [[h("p", { class: "term" }, labels[press.button]), note(h("time", { datetime: press.began }, clock(press.began)))], outcome(press)],
  }),
}));

/** @param {KeptPress} press @returns {Child[]} */
function outcome({ report, error }) {
  if (error) return [line({ text: `${error.code}: ${error.message}`, failed: true }), remedy(error.remedy)];
  return report ? reportLines(report).map(line) : [note("Working…")];
}

/** @param {Provider} p */
function claims(p) {
  /** @param {string} fingerprint */
  const keyName = (fingerprint) => p.keys.find((key) => key.fingerprint === fingerprint)?.place ?? fingerprint;
  return card("Today's claims", ...pagedTable({
    name: `claims-${p.id}`, headings: ["Claim", "Time", "Key", "Result", "Credits"], items: [...p.claims].reverse(), pageSize: claimsPerPage,
    row: (claim) => ({
      key: `${claim.at} ${claim.key} ${claim.task}`,
      cells: [
        claim.task ? `task ${claim.task}` : "check-in",
        h("time", { datetime: claim.at }, clock(claim.at)),
        keyName(claim.key),
        [badge(tones[claim.verdict], claim.verdict), note(claim.errorCode)],
        claim.verdict === "refused" ? "none" : amount(claim.credits),
      ],
    }),
  }), h("p", { class: "quiet note foot" }, "A new day begins at 00:00 UTC."));
}

/** @param {Provider} p @param {string} now */
function credentials(p, now) {
  if (p.keys.length === 0) return realms(p.realms, now);
  if (p.keyless && !p.keys[0].quota) return null;
  return keys(p, now);
}

/** A key that has not failed may never have been sent, so it is not called good. @param {Key} key @returns {Child[]} */
function keyState(key) {
  if (!hasFailed(key)) return [badge("off", "in use")];
  return [badge(key.state === "ok" ? "warn" : "bad", "failed"), note(key.cause), remedy(key.remedy)];
}

/** @param {Provider} p @param {string} now */
const keys = (p, now) => card("Keys", table(["Key", "State", "Quota"], p.keys.map((key) => ({
  key: key.fingerprint,
  cells: [
    p.keyless ? "no key" : [key.place, note(h("code", { title: "fingerprint" }, key.fingerprint))],
    keyState(key),
    key.quota ? [quota(key.quota), note(key.quotaAt && `read ${relative(key.quotaAt, now)}`)] : "unknown",
  ],
}))));

/** @param {Realm[]} list @param {string} now */
const realms = (list, now) => card("Logins", table(["Realm", "State", "Expires"], list.map((realm) => ({
  key: realm.name,
  cells: [
    realm.name || "account",
    explained(realm.state, now),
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
const jobs = (list, now) => card("Jobs",
  table(["Job", "Schedule", "Last run", "Next run"], list.map((job) => ({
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
