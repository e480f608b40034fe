// The first tab: the last hour, the providers and the latest requests.

import { stateOf } from "./condition.js";
import { badge, card, figure, h, svg, table } from "./dom.js";
import { amount, clock, duration, rounded } from "./format.js";
import { errorsLink, ofLastHour, requestTable } from "./requests.js";
import { secondStep } from "./start.js";

const shownRequests = 5;

/** @param {State} state */
export function overview(state) {
  const used = state.requests.length > 0;
  return [
    !used && !state.nothingSetUp && secondStep(),
    state.minutes.some((minute) => minute.requests > 0) && lastHour(state),
    providers(state),
    used && card("Latest requests", requestTable(state.requests.slice(0, shownRequests))),
  ];
}

/** @param {number[]} numbers */
function median(numbers) {
  if (numbers.length === 0) return undefined;
  const sorted = [...numbers].sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return Math.round((sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2);
}

/** @param {State} state */
function lastHour(state) {
  /** @param {"requests" | "errors" | "tokens"} field */
  const total = (field) => state.minutes.reduce((sum, minute) => sum + minute[field], 0);
  const listed = ofLastHour(state, state.requests);
  const waits = listed.flatMap((r) => (r.firstTokenMs == null ? [] : [r.firstTokenMs]));
  const errors = total("errors");
  return card("Last hour",
    h("dl", { class: "figures" },
      figure("Requests", amount(total("requests"))),
      figure("Errors", errors > 0 ? h("a", { href: errorsLink, "aria-label": `${errors}, show the errors` }, amount(errors)) : "0"),
      figure("Tokens", rounded(total("tokens"))),
      figure("Median first token", duration(median(waits)), listed.length < total("requests") && `of the latest ${listed.length}`)),
    ...chart(state.minutes, `Last hour, by minute. Requests: ${total("requests")}. Errors: ${errors}.`));
}

/** @param {Provider} p */
function credentials(p) {
  if (p.keyless) return "no key";
  if (p.keys.length > 0) return p.keys.length === 1 ? "1 key" : `${p.keys.length} keys`;
  return p.realms.flatMap((realm) => (realm.configured ? [realm.name || "account"] : [])).join(", ") || "none";
}

/** @param {State} state */
const providers = (state) => card("Providers",
  table(["Provider", "State", "Credentials", "Models"], state.providers.map((p) => ({
    key: p.id,
    cells: [h("a", { href: `#provider-${p.id}` }, p.id), stateOf(p, state.now), credentials(p), p.listed ? amount(p.models.length) : "unknown"],
  }))),
  !state.nothingSetUp && h("p", { class: "quiet note foot" }, "To add an endpoint, run: x-adapter provider add"));

/** @param {Minute[]} minutes @param {string} label */
function chart(minutes, label) {
  const peak = Math.max(...minutes.map((minute) => minute.requests));
  const bars = minutes.map((minute, i) => {
    /** @param {string} kind @param {number} count */
    const bar = (kind, count) => {
      const height = Math.max((100 * count) / peak, 3);
      return count > 0 && svg("rect", { class: kind, x: i * 10 + 1, width: 8, y: 100 - height, height });
    };
    return svg("g", {},
      svg("title", {}, `${clock(minute.start)}: requests ${minute.requests}, errors ${minute.errors}`),
      svg("rect", { class: "slot", x: i * 10 + 1, width: 8, y: 0, height: 100 }),
      bar("requests", minute.requests), bar("errors", minute.errors));
  });
  return [
    svg("svg", { class: "chart", viewBox: `0 0 ${minutes.length * 10} 100`, preserveAspectRatio: "none", role: "img", "aria-label": label }, ...bars),
    h("div", { class: "axis quiet" },
      h("span", {}, "1 h ago"),
      h("span", {}, badge("plain", `requests, peak ${amount(peak)}/min`), badge("bad", "errors")),
      h("span", {}, "now")),
  ];
}
