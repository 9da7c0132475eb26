// How the hub is doing, and for a new one, how to begin.

import { hasToken, hubURL } from "../api.js";
import { concerns } from "../attention.js";
import { chart } from "../chart.js";
import { h } from "../dom.js";
import { compact, count, millis, rate, size, span } from "../format.js";
import { total, trafficOf } from "../monitor.js";
import { badge, button, card, command, facts, figure, heading, table } from "../parts.js";
import { openPublish } from "../publish.js";
import { Tail } from "../tail.js";

/** @typedef {import("../api.js").Json} Json */
/** @typedef {import("../main.js").Context} Context */

const MAX_CONCERNS = 6;

/** @type {Record<string, string>} */
const PROTOCOLS = { mqtt: "MQTT", websocket: "WebSocket", http: "HTTP", sse: "Server-sent events", webhook: "Webhooks", bridge: "Bridges" };

/** @param {string} protocol */
export const protocolName = (protocol) => PROTOCOLS[protocol] ?? protocol;

/**
 * @param {Context} context
 * @returns {import("../main.js").Page}
 */
export function overviewPage(context) {
  const { monitor } = context;
  const isNew = !monitor.queues.length && !monitor.status.history_bytes && !monitor.status.retained && !total(monitor.status, "received");
  const tail = isNew ? new Tail("#", context.redraw) : undefined;
  return { view: () => (tail ? welcome(tail) : dashboard(context)), close: () => tail?.close() };
}

/** @param {Tail} tail */
function welcome(tail) {
  const curl = hasToken() ? `curl -H "Authorization: Bearer $HUBBUB_TOKEN"` : "curl";
  /**
   * @param {string} title
   * @param {string} text
   * @param {string[]} commands
   */
  const step = (title, text, ...commands) => h("li", {}, h("strong", {}, title), h("p", {}, text), commands.map(command));
  return [
    heading("Your hub is ready", "Devices, browsers and backends share one set of topics and queues. A message that is acknowledged is on disk.",
      button("Publish a message", () => openPublish("hello/world"), "primary")),
    h("ol.card.steps", {},
      step("Publish to a topic", "Topics need no setting up. MQTT and WebSocket clients use the same ones.", `${curl} -d 21.5 ${hubURL}v1/topics/site/7/temp`),
      step("Subscribe", "A subscription hears messages as they happen. In a filter, + is one level and # the rest.", `${curl} -N ${hubURL}v1/topics/site/+/temp`),
      step("Keep work in a queue", "A queue holds what matches its filters until a worker, or a webhook, has dealt with it.",
        `${curl} -X PUT -d '{"topics":["site/#"]}' ${hubURL}v1/queues/readings`, `${curl} -X POST ${hubURL}v1/queues/readings/receive`)),
    tail.view(),
    tail.messages.length > 0 && h("p", {}, h("a", { href: location.hash === "#/overview" ? "#/" : "#/overview" }, "It works. Go on to the charts →")),
  ];
}

/** @param {Context} context */
function dashboard(context) {
  const { status } = context.monitor;
  const uptime = span((Date.parse(status.time) - Date.parse(status.started)) / 1000);
  return [
    heading("Overview", [status.nodes.length > 1 ? "Traffic is this node's. " : "", `Up for ${uptime}.`], button("Publish", () => openPublish(""))),
    attention(concerns(context.monitor)),
    h("div.columns", {},
      chart(context, "Messages", rate, { label: "in", of: (s) => s.received }, { label: "out", of: (s) => s.delivered }),
      chart(context, "Commit latency", millis, { label: "mean", of: (s) => s.commitMs }, { label: "fsync", of: (s) => s.fsyncMs }),
      chart(context, "Backlog", compact, { label: "waiting", of: (s) => s.backlog }, { label: "failed", of: (s) => s.failed })),
    h("div.columns", {},
      chart(context, "Connections", compact, connections("MQTT", "mqtt"), connections("WS", "websocket"), connections("SSE", "sse")),
      chart(context, "Disk", size, { label: "used", of: (s) => s.status.store_bytes }),
      store(status)),
    h("div.columns", {}, protocols(status), losses(status)),
  ];
}

/**
 * @param {string} label
 * @param {string} protocol
 * @returns {import("../chart.js").Series}
 */
const connections = (label, protocol) => ({ label, of: (s) => s.status.protocols[protocol]?.connections ?? 0 });

/** @param {import("../attention.js").Concern[]} list */
function attention(list) {
  if (!list.length) return h("section.card.calm", {}, badge("healthy", "good"), "Nothing needs attention.");
  return card("Needs attention", h("ul.concerns", {},
    list.slice(0, MAX_CONCERNS).map(({ tone, subject, text, href }) =>
      h("li", { key: `${subject} ${href}` }, h("a", { href, class: tone }, h("span", {}, h("strong", {}, subject), ` ${text}`)))),
    list.length > MAX_CONCERNS && h("li", {}, h("a", { href: "#/queues" }, `and ${count(list.length - MAX_CONCERNS)} more`))));
}

/** @param {Json} status */
function protocols(status) {
  return card("Since the start", table(trafficOf(status), "name", {
    Protocol: (row) => protocolName(row.name),
    "#Open": (row) => figure(row.connections),
    "#In": (row) => compact(row.received),
    "#Out": (row) => compact(row.delivered),
  }));
}

/** @param {Json} status */
function store(status) {
  const room = Math.min(status.max_store_bytes || Infinity, status.store_bytes + status.free_bytes);
  return card("Store", h("div.padded", {},
    h("div.reading", {}, h("strong", {}, `${Math.round((100 * status.store_bytes) / room)}%`), `of ${size(room)}`),
    h("progress", { value: status.store_bytes, max: room, "aria-label": "Store in use" }),
    facts([
      ["History", size(status.history_bytes)],
      ["Free on disk", size(status.free_bytes)],
      ["State in memory", size(status.state_bytes)],
      ["Retained values", count(status.retained)],
    ])));
}

/** @param {Json} status */
function losses(status) {
  const rows = ["dropped", "refused"].flatMap((kind) =>
    Object.entries(status[kind]).filter(([, n]) => n).map(([reason, n]) => ({ key: kind + reason, kind, reason, n })));
  return card("Dropped and refused", rows.length ? table(rows, "key", {
    Reason: (row) => [badge(row.kind, row.kind === "dropped" ? "warn" : "plain"), ` ${row.reason.replaceAll("_", " ")}`],
    "#Count": (row) => count(row.n),
  }) : h("div.padded", {}, h("div.reading", {}, h("strong", {}, "0"), "messages"), h("p.faint", {}, "Any message that the hub drops or turns away is counted here, by its reason.")));
}
