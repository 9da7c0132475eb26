// Line charts of the monitor's samples. Pointing at one reads off its values.

import { h } from "./dom.js";
import { clock, size, span } from "./format.js";
import { WINDOW_MS } from "./monitor.js";

/** @typedef {import("./monitor.js").Sample} Sample */
/** @typedef {{label: string, of: (sample: Sample) => number}} Series */

const SHORTEST_MS = 30_000;

/**
 * Where the pointer is, as a fraction of a chart's width. All charts follow it.
 * @type {number | undefined}
 */
let pointer;

/**
 * @param {import("./main.js").Context} context
 * @param {string} title
 * @param {(value: number) => string} format
 * @param {Series[]} series
 */
export function chart({ monitor: { samples }, redraw }, title, format, ...series) {
  const end = samples.at(-1)?.time ?? 0;
  const width = Math.min(WINDOW_MS, Math.max(SHORTEST_MS, end - (samples[0]?.time ?? 0)));
  const highest = Math.max(1, ...series.flatMap(({ of }) => samples.map(of).filter(Number.isFinite)));
  const top = format === size ? 2 ** Math.ceil(Math.log2(highest)) : ceiling(highest);
  /** @param {Sample} sample */
  const x = (sample) => 100 - (100 * (end - sample.time)) / width;
  const pointed = samples.find((sample) => pointer !== undefined && x(sample) >= 100 * pointer);

  const lines = series.map(({ of }, i) => {
    const known = samples.filter((sample) => Number.isFinite(of(sample)));
    const points = known.map((sample) => `${x(sample).toFixed(2)},${(100 - (100 * of(sample)) / top).toFixed(2)}`).join(" ");
    const area = known.length > 0 && `${x(known[0])},100 ${points} ${x(known[known.length - 1])},100`;
    return h(`g.series-${i}`, {}, area && h("polygon", { points: area }), h("polyline", { points }));
  });
  const readings = series.map(({ label, of }, i) => {
    const value = (pointed ? [pointed] : samples).map(of).findLast(Number.isFinite);
    return h(`div.reading.series-${i}`, {}, h("strong", {}, value === undefined ? "–" : format(value)), h("span", {}, label));
  });
  /** @param {PointerEvent} event */
  const point = (event) => {
    const box = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
    pointer = event.type === "pointermove" ? (event.clientX - box.left) / box.width : undefined;
    redraw();
  };
  return h("section.card.chart", {},
    h("h2", {}, title),
    h("div.readings", {}, readings),
    h("div.plot", {},
      h("div.axis", { "aria-hidden": "true" }, [top, top / 2, 0].map((value) => h("span", {}, format(value)))),
      h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": `${title} over time`, onpointermove: point, onpointerleave: point },
        h("path.grid", { d: "M0 0H100M0 50H100M0 100H100" }), lines, pointed && h("path.cursor", { d: `M${x(pointed)} 0V100` })),
      h("div.times", {}, h("span", {}, `${span(width / 1000)} ago`), h("span", {}, pointed ? clock(pointed.time) : "now"))));
}

/**
 * Returns a round number that is at least `value`, and whose half is whole.
 * @param {number} value
 */
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return Math.max(2, 2 * power * Math.ceil(value / power / 2));
}
