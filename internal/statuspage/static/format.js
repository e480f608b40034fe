// Puts numbers, times and results into words. What is not known is "unknown", never 0.

const exact = new Intl.NumberFormat("en", { maximumFractionDigits: 4 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number | null | undefined} n */
export const amount = (n) => (n == null ? "unknown" : exact.format(n));

/** @param {number | null | undefined} n */
export const rounded = (n) => (n == null ? "unknown" : compact.format(n));

/** @param {number | null | undefined} ms */
export function duration(ms) {
  if (ms == null) return "unknown";
  if (ms < 1000) return `${ms} ms`;
  if (ms < 60e3) return `${(ms / 1000).toFixed(1)} s`;
  if (ms < 3600e3) return `${Math.floor(ms / 60e3)} min`;
  return ms < 48 * 3600e3 ? `${Math.round(ms / 3600e3)} h` : `${Math.floor(ms / 86400e3)} days`;
}

/** @param {string} at @param {string} now */
export function relative(at, now) {
  const ms = Date.parse(at) - Date.parse(now);
  if (Math.abs(ms) < 60e3) return ms > 0 ? "within a minute" : "just now";
  return ms > 0 ? `in ${duration(ms)}` : `${duration(-ms)} ago`;
}

const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const shortDay = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** The time of day, with the date unless that is today. @param {string} at */
export function clock(at) {
  const date = new Date(at);
  const day = date.toDateString() === new Date().toDateString() ? "" : `${shortDay.format(date)} `;
  return day + timeOfDay.format(date);
}

/** @param {string | undefined} text */
const aside = (text) => (text ? ` (${text})` : "");

/** @param {Quota | undefined} q */
export function quota(q) {
  if (!q) return "unknown";
  const unit = q.unit ? ` ${q.unit}` : "";
  const used = q.used == null ? "" : `, ${amount(q.used)}${unit} used`;
  if (q.unlimited) return `unlimited${used}`;
  if (q.remaining == null) return `unknown${aside(q.unknown)}${used}`;
  return q.total == null ? `${amount(q.remaining)}${unit} left${used}` : `${amount(q.remaining)} of ${amount(q.total)}${unit} left`;
}

/** @param {KeyResult} r */
export function result(r) {
  const subject = [r.key && r.key !== "account" && `key ${r.key}`, r.tasks?.[0]?.title].filter(Boolean).join(", ");
  let outcome = "ok";
  if (r.error) outcome = `${r.error.code}: ${r.error.message}`;
  else if (r.message) outcome = r.message;
  else if (r.quota) outcome = quota(r.quota);
  else if (r.reward) outcome = `claimed, credits ${amount(r.reward.credits)}${aside(r.reward.detail)}`;
  return subject ? `${subject}: ${outcome}` : outcome;
}
