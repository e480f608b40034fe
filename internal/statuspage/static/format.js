// Puts numbers, times and results into words. What is not known is "unknown", never 0.

const exact = new Intl.NumberFormat("en", { maximumFractionDigits: 4 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number | null | undefined} n */
export const amount = (n) => (n == null ? "unknown" : exact.format(n));

/** @param {number | null | undefined} n */
export const rounded = (n) => (n == null ? "unknown" : compact.format(n));

/** @param {number | null} share */
export const percent = (share) => (share == null ? "unknown" : `${Math.round(share * 100)}%`);

const cents = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const fractions = new Intl.NumberFormat("en", { style: "currency", currency: "USD", minimumFractionDigits: 2, maximumFractionDigits: 4 });

/** A small amount keeps more digits, and is never rounded to $0. @param {number | null | undefined} n */
export function dollars(n) {
  if (n == null) return "unknown";
  if (n > 0 && n < 0.0001) return "under $0.0001";
  return (n < 1 ? fractions : cents).format(n);
}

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
function outcome(r) {
  if (r.error) return `${r.error.code}: ${r.error.message}`;
  if (r.message) return r.message;
  if (r.quota) return quota(r.quota);
  if (r.reward) return `claimed, credits ${amount(r.reward.credits)}${aside(r.reward.detail)}`;
  return "ok";
}

/** A line for each key and task. A key is named only where there are several. @param {ButtonReport} report @returns {Line[]} */
export function reportLines(report) {
  const severalKeys = new Set(report.keys.map((r) => r.key)).size > 1;
  const lines = report.keys.map((r) => {
    const task = r.tasks?.[0];
    const subject = [severalKeys && r.place, task && (task.title || task.id)].filter(Boolean).join(", ");
    return { text: subject ? `${subject}: ${outcome(r)}` : outcome(r), failed: r.error !== undefined };
  });
  return report.message ? [{ text: report.message, failed: false }, ...lines] : lines;
}
