// Numbers, sizes and times, as people read them.

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @type {Record<string, number>} */
const SECONDS = { d: 86400, h: 3600, m: 60, s: 1, ms: 1e-3, µs: 1e-6, ns: 1e-9 };

/** @param {number} n */
export const count = (n) => whole.format(n);

/** @param {number} n */
export const compact = (n) => short.format(n < 10 ? Math.round(n * 10) / 10 : Math.round(n));

/** @param {number} n */
export const rate = (n) => `${compact(n)}/s`;

/** @param {number} n */
export const millis = (n) => `${whole.format(Number(n.toPrecision(2)))} ms`;

/**
 * @param {number} n
 * @param {string} noun
 */
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} n */
export function size(n) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(n, 1)) / 10));
  return `${Number((n / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {string} duration As the hub writes one: "1h2m3.5s". */
export const secondsOf = (duration) => sum([...duration.matchAll(/([\d.]+)([^\d.]+)/g)].map(([, n, unit]) => Number(n) * SECONDS[unit]));

/** @param {number} seconds */
export function span(seconds) {
  const unit = ["d", "h", "m"].find((name) => seconds >= 2 * SECONDS[name]) ?? "s";
  return `${compact(Math.max(0, seconds / SECONDS[unit]))} ${unit === "m" ? "min" : unit}`;
}

/** @param {string} time */
export const ago = (time) => `${span(Math.round((Date.now() - Date.parse(time)) / 1000))} ago`;

const timeOfDay = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const dateAndTime = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium" }); // as ISO 8601 orders it

/** @param {string | number | Date} time Shown with its date unless that is today. */
export function clock(time) {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? timeOfDay : dateAndTime).format(date);
}

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
