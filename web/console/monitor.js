// What the console knows of the hub: the latest reading, and the last minutes of them for charts.

import { get } from "./api.js";
import { secondsOf, sum } from "./format.js";

/** @typedef {import("./api.js").Json} Json */

/**
 * @typedef {object} Sample
 * @property {number} time In the hub's milliseconds.
 * @property {number} received Messages per second, as is `delivered`.
 * @property {number} delivered
 * @property {number} commitMs NaN when nothing was written, as is `fsyncMs`.
 * @property {number} fsyncMs
 * @property {Json} status
 * @property {number} backlog
 * @property {number} failed Dead and invalid messages.
 * @property {Map<string, {depth: number, age: number}>} queues The deepest; an empty one is left out.
 */

export const WINDOW_MS = 5 * 60_000;
const CHARTED_QUEUES = 500;

/** The queue of messages that were refused at the door. */
export const REFUSED = "hub:invalid";

/** @param {Json} queue */
export const depthOf = (queue) => queue.ready + queue.leased + queue.delayed;

/** @param {Json} queue */
export const isBridge = (queue) => queue.name.startsWith("bridge:");

export class Monitor {
  /** @type {Json} */
  status = {};
  /** @type {Json[]} */
  queues = [];
  /** @type {Json[]} */
  bridges = [];
  /** @type {Sample[]} */
  samples = [];
  /** @type {Map<string, Json>} */
  #totalsBefore = new Map();
  #seconds = 1;

  async read() {
    const [status, { queues }] = await Promise.all([get("status"), get("queues")]);
    this.bridges = queues.some(isBridge) ? (await get("bridges")).bridges : [];
    const before = this.status;
    const sameRun = before.started === status.started;
    const seconds = (Date.parse(status.time) - Date.parse(before.time)) / 1000;
    this.#totalsBefore = new Map(sameRun ? this.queues.map((queue) => [queue.name, queue.totals]) : []);
    this.status = status;
    this.queues = queues;
    if (!sameRun || seconds <= 0) return;
    this.#seconds = seconds;
    const sample = this.#sample(before);
    this.samples = [...this.samples.filter(({ time }) => time > sample.time - WINDOW_MS), sample];
  }

  /**
   * @param {Json} queue
   * @param {"added" | "acked"} event
   * @returns {number} Per second, between the last two readings.
   */
  rateOf(queue, event) {
    const before = this.#totalsBefore.get(queue.name) ?? queue.totals;
    return Math.max(0, queue.totals[event] - before[event]) / this.#seconds;
  }

  /** @param {Json} before */
  #sample(before) {
    const now = this.status;
    /** @param {string} field */
    const perSecond = (field) => (total(now, field) - total(before, field)) / this.#seconds;
    /** @param {string} field */
    const meanMs = (field) => (1000 * (now.frames[field] - before.frames[field])) / (now.frames.count - before.frames.count);
    const owing = this.queues.filter((queue) => depthOf(queue) > 0).sort((a, b) => depthOf(b) - depthOf(a));
    return {
      time: Date.parse(now.time),
      status: now,
      received: perSecond("received"),
      delivered: perSecond("delivered"),
      commitMs: meanMs("commit_seconds"),
      fsyncMs: meanMs("fsync_seconds"),
      backlog: sum(owing.filter(({ name }) => name !== REFUSED).map(depthOf)) + now.owed_to_sessions,
      failed: sum(this.queues.map((queue) => (queue.name === REFUSED ? depthOf(queue) : queue.dead + queue.invalid))),
      queues: new Map(owing.slice(0, CHARTED_QUEUES).map((queue) => [queue.name, { depth: depthOf(queue), age: secondsOf(queue.oldest_age) }])),
    };
  }
}

/**
 * @param {Json} status
 * @param {string} field Of each protocol's traffic.
 */
export const total = (status, field) => sum(trafficOf(status).map((traffic) => traffic[field]));

/**
 * Leaves out what the hub publishes about itself, under $SYS.
 * @param {Json} status
 * @returns {Json[]} By protocol.
 */
export const trafficOf = (status) => Object.entries(status.protocols).flatMap(([name, traffic]) => (name === "sys" ? [] : { name, ...traffic }));
