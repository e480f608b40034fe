// A provider's state in words: the verdict, its time and cause, and the remedy.

import { badge, h, note, remedy } from "./dom.js";
import { clock, relative } from "./format.js";

/** @type {Record<Evidence["verdict"], [tone: string, text: string]>} */
const verdicts = {
  not_signed_in: ["off", "not signed in"],
  not_checked: ["off", "not checked"],
  ready: ["good", "ready"],
  failing: ["bad", "failing"],
};

/** A key is still in use after one failure. @param {Key} key */
export const hasFailed = (key) => key.state !== "ok" || Boolean(key.cause);

/** @param {Provider} p @returns {[tone: string, text: string]} */
export function condition(p) {
  const failed = p.keys.filter(hasFailed).length;
  if (p.state.verdict === "ready" && failed > 0) return ["warn", `ready, but ${failed} of ${p.keys.length} keys failed`];
  return verdicts[p.state.verdict];
}

/** @param {Evidence} evidence @param {string} now @param {[tone: string, text: string]} verdict @returns {Child[]} */
export function explained(evidence, now, verdict = verdicts[evidence.verdict]) {
  const { at, code, cause } = evidence;
  const failing = evidence.verdict === "failing";
  const when = at && (failing || evidence.verdict === "ready") && h("time", { class: "quiet when", datetime: at, title: clock(at) }, relative(at, now));
  return [
    h("p", {}, badge(...verdict), " ", when),
    note(cause && (failing && code ? `${code}: ${cause}` : cause)),
    remedy(evidence.remedy),
  ];
}

/** @param {Provider} p @param {string} now @returns {Child[]} */
export const stateOf = (p, now) => [
  ...explained(p.state, now, condition(p)),
  p.warning && h("p", { class: "note" }, badge("warn", `${p.warning.code}: ${p.warning.message}`)),
];
