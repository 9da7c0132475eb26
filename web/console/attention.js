// What an operator should look at, worst first.

import { url } from "./api.js";
import { counted, secondsOf, size, span } from "./format.js";
import { REFUSED, depthOf } from "./monitor.js";

/** @typedef {import("./api.js").Json} Json */
/** @typedef {{tone: "bad" | "warn", subject: string, text: string, href?: string}} Concern */

const STUCK_SECONDS = 5 * 60;
const LOW_DISK_BYTES = 1 << 30;
const NEARLY_FULL = 0.8;

/** @param {import("./monitor.js").Monitor} monitor */
export function concerns({ status, queues, bridges }) {
  const all = [...ofHub(status), ...bridges.filter(({ state }) => state === "down").map(ofDownBridge), ...queues.flatMap((queue) => [...ofQueue(queue)])];
  return [...all.filter(({ tone }) => tone === "bad"), ...all.filter(({ tone }) => tone === "warn")];
}

/**
 * @param {Json} status
 * @returns {Generator<Concern>}
 */
function* ofHub(status) {
  if (!status.ready) yield { tone: "bad", subject: "The hub", text: "cannot commit", href: "#/nodes" };
  if (status.full) {
    yield { tone: "bad", subject: "Publishes", text: `are refused: ${status.full}`, href: "#/queues" };
  } else if (status.max_store_bytes && status.store_bytes - status.history_bytes > NEARLY_FULL * status.max_store_bytes) {
    yield { tone: "warn", subject: "The store", text: `holds ${size(status.store_bytes)} of ${size(status.max_store_bytes)}`, href: "#/queues" };
  }
  if (status.free_bytes < LOW_DISK_BYTES) yield { tone: "warn", subject: "The disk", text: `has ${size(status.free_bytes)} free` };
  for (const node of status.nodes) {
    if (!node.live) yield { tone: "bad", subject: node.name, text: "is down", href: "#/nodes" };
  }
}

/**
 * @param {Json} bridge
 * @returns {Concern}
 */
const ofDownBridge = ({ name }) => ({ tone: "bad", subject: name, text: "is a bridge that is down", href: url`#/bridges?search=${name}` });

/**
 * @param {Json} queue
 * @returns {Generator<Concern>}
 */
function* ofQueue(queue) {
  const subject = queue.name;
  const href = url`#/queues/${subject}`;
  if (subject === REFUSED) {
    if (depthOf(queue)) yield { tone: "warn", subject, text: `holds ${counted(depthOf(queue), "refused message")}`, href };
    return;
  }
  if (queue.webhook?.breaker === "open") yield { tone: "bad", subject, text: "cannot reach its endpoint", href: `${href}?tab=attempts` };
  if (queue.dead) yield { tone: "bad", subject, text: `has ${counted(queue.dead, "dead message")}`, href: `${href}?tab=dead` };
  if (queue.invalid) yield { tone: "warn", subject, text: `has ${counted(queue.invalid, "invalid message")}`, href: `${href}?tab=invalid` };
  if (queue.paused && depthOf(queue)) yield { tone: "warn", subject, text: `is paused with ${counted(depthOf(queue), "message")}`, href };
  else if (isBehind(queue)) yield { tone: "warn", subject, text: `has owed a message for ${span(secondsOf(queue.oldest_age))}`, href };
}

/** @param {Json} queue */
export const isBehind = (queue) => secondsOf(queue.oldest_age) > STUCK_SECONDS;
