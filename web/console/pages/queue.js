// One queue: how it is doing, what it holds, and the means to mend it.

import { call, get, url } from "../api.js";
import { chart } from "../chart.js";
import { dangerButton } from "../dialog.js";
import { h } from "../dom.js";
import { clock, compact, count, counted, millis, span } from "../format.js";
import { MessageViewer } from "../message.js";
import { REFUSED, depthOf, isBridge } from "../monitor.js";
import { badge, button, card, chips, empty, facts, heading, none, pager, table, tabs, toast } from "../parts.js";
import { openPublish } from "../publish.js";
import { clientTable } from "./clients.js";
import { openQueueForm } from "./queue-form.js";
import { stateOf } from "./queues.js";

/** @typedef {import("../api.js").Json} Json */
/** @typedef {import("../main.js").Context} Context */

const PAGE_SIZE = 25;

/** @type {Record<string, [string, string]>} */
const NOTHING = {
  messages: ["Nothing is waiting", "Looking at messages here does not lease them."],
  dead: ["No dead messages", "A message is dead when it has used all its attempts, or has expired."],
  invalid: ["No invalid messages", "A message is invalid when a consumer has rejected it."],
  consumers: ["No subscribers on this node", "Webhooks, bridges and workers that poll over HTTP are not listed here."],
};

/** @param {Json} queue Not the hub's own, nor an MQTT group's. */
const isNamed = ({ name }) => name !== REFUSED && !name.startsWith("$");

/**
 * @param {Context} context
 * @returns {import("../main.js").Page}
 */
export function queuePage(context) {
  const { name } = context;
  const viewer = new MessageViewer(context.redraw);
  const find = () => context.monitor.queues.find((queue) => queue.name === name);
  /** @param {string} tab */
  const sourceOf = (tab) => (tab === "messages" ? name : `${name}:${tab}`);

  /**
   * @param {string} tab
   * @param {Json} page
   */
  const messages = (tab, page) => [
    !page.messages.length ? empty(...NOTHING[tab]) : viewer.list(page.messages, {
      actions: (message) => tab !== "messages" && button("Redrive", () => redrive(context, sourceOf(tab), [message.cursor])),
    }),
    pager(context, page),
  ];

  /** @param {Json} page */
  const consumers = (page) => [page.clients.length ? clientTable(context, page.clients) : empty(...NOTHING.consumers), pager(context, page)];

  /** @param {string} tab */
  const bulkActions = (tab) => [
    tab !== "messages" && button("Redrive all", () => redrive(context, sourceOf(tab)), "primary"),
    dangerButton("Purge", sourceOf(tab), "Its messages will be deleted. This cannot be undone.", async () => {
      const { purged } = await call("POST", url`queues/${sourceOf(tab)}/purge`);
      await context.done(`Purged ${counted(purged, "message")}.`);
    }),
  ];

  return {
    async load() {
      const tab = ["dead", "invalid", "attempts", "consumers"].find((known) => known === context.param("tab")) ?? "messages";
      const path = tab === "attempts" ? url`webhooks/${name}/attempts`
        : tab === "consumers" ? url`clients?queue=${name}&limit=${PAGE_SIZE}&after=${context.param("after") || 0}`
        : url`queues/${sourceOf(tab)}/messages?limit=${PAGE_SIZE}&after=${context.param("after")}`;
      return { tab, page: find() && (await get(path)) };
    },
    view({ tab, page }) {
      const queue = find();
      if (!queue || !page) return empty(`There is no queue ${name}`, h("a", { href: "#/queues" }, "See all queues"));
      /**
       * @param {string} label
       * @param {number} n
       * @param {import("../parts.js").Tone} [tone]
       */
      const counter = (label, n, tone) => [label, badge(count(n), n ? tone : "plain")];
      const labels = {
        messages: counter("Messages", depthOf(queue)),
        dead: isNamed(queue) && counter("Dead", queue.dead, "bad"),
        invalid: isNamed(queue) && counter("Invalid", queue.invalid, "warn"),
        attempts: queue.webhook && "Attempts",
        consumers: !queue.webhook && !isBridge(queue) && counter("Consumers", queue.consumers),
      };
      return [
        heading([name, stateOf(queue)], name === REFUSED ? "Messages that a channel refused at the door." : queue.topics ? chips(queue.topics) : `Takes what is sent to $queue/${name}.`,
          isNamed(queue) && controls(context, queue)),
        h("div.columns.secondary", {},
          chart(context, "Depth", compact, { label: "owed", of: (s) => s.queues.get(name)?.depth ?? 0 }),
          chart(context, "Oldest message", span, { label: "old", of: (s) => s.queues.get(name)?.age ?? 0 }),
          card("Details", h("div.padded", {}, details(queue)))),
        tab === "attempts"
          ? card(tabs(context, labels, tab), attempts(page.attempts), button("Send a test", () => sendTest(name)))
          : tab === "consumers" ? card(tabs(context, labels, tab), consumers(page))
          : card(tabs(context, labels, tab), messages(tab, page), page.messages.length > 0 && bulkActions(tab)),
      ];
    },
  };
}

/**
 * @param {Context} context
 * @param {string} source A queue's dead or invalid messages.
 * @param {string[]} [cursors] Default: all.
 */
export async function redrive(context, source, cursors) {
  const { redriven } = await call("POST", url`queues/${source}/redrive`, cursors && { cursors });
  await context.done(`Redrove ${counted(redriven, "message")}.`);
}

/**
 * @param {Context} context
 * @param {Json} queue
 */
function controls(context, queue) {
  const { name, paused } = queue;
  return [
    button("Send", () => openPublish(`$queue/${name}`)),
    button(paused ? "Resume" : "Pause", async () => {
      await call("POST", url`queues/${name}/${paused ? "resume" : "pause"}`);
      await context.done(`${paused ? "Resumed" : "Paused"} ${name}.`);
    }),
    !isBridge(queue) && button("Edit", () => openQueueForm(context, queue)),
    !isBridge(queue) && dangerButton("Delete", name, `The queue and its ${counted(depthOf(queue) + queue.dead + queue.invalid, "message")} will be deleted. This cannot be undone.`, async () => {
      await call("DELETE", url`queues/${name}`);
      location.hash = "#/queues";
      await context.done(`Deleted ${name}.`);
    }),
  ];
}

/** @param {Json} queue */
const details = (queue) => facts([
  ["Endpoint", queue.webhook?.url],
  ["Next try", queue.webhook?.next_try && clock(queue.webhook.next_try)],
  ["Consumers", count(queue.consumers)],
  ["Holds", `${count(queue.ready)} ready, ${count(queue.leased)} leased, ${count(queue.delayed)} delayed`],
  ["So far", `${count(queue.totals.added)} added, ${count(queue.totals.acked)} acked`],
  ["Lease", queue.lease],
  ["Attempts", queue.max_attempts && [queue.max_attempts, queue.retry && `, waiting ${queue.retry.join(", ")}`]],
  ["Content filter", queue.where],
  ["Time to live", queue.ttl],
  ["Size limit", queue.max_messages && count(queue.max_messages)],
]);

/** @param {Json[]} list */
function attempts(list) {
  if (!list.length) return empty("No attempts yet", "This node has sent nothing to the endpoint since it started.");
  return table(list, "time", {
    Time: (attempt) => clock(attempt.time),
    Outcome: ({ outcome }) => badge(outcome, outcome === "delivered" ? "good" : outcome === "deferred" ? "warn" : "bad"),
    "#Status": (attempt) => attempt.status ?? none,
    "#Took": (attempt) => millis(attempt.duration_ms),
    "#Attempt": (attempt) => attempt.attempt,
    Topic: (attempt) => h("code", {}, attempt.topic),
    Response: (attempt) => attempt.error ?? attempt.response ?? none,
  });
}

/** @param {string} name */
async function sendTest(name) {
  const { outcome, status, error } = await call("POST", url`webhooks/${name}/test`);
  toast(`Test ${outcome}: ${error ?? `status ${status}`}.`, outcome === "delivered" ? "good" : "bad");
}
