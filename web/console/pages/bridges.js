// Links to other hubs and brokers.

import { call, get, url } from "../api.js";
import { dangerButton, field, lines, openDialog, requireNew } from "../dialog.js";
import { h } from "../dom.js";
import { ago, counted, secondsOf, span } from "../format.js";
import { badge, button, card, chips, empty, figure, heading, none, searchBox, searched, table } from "../parts.js";

/** @typedef {import("../api.js").Json} Json */
/** @typedef {import("../main.js").Context} Context */

/** @type {Record<string, import("../parts.js").Tone>} */
const TONES = { connected: "good", connecting: "warn", down: "bad" };

/**
 * @param {Context} context
 * @returns {import("../main.js").Page}
 */
export function bridgesPage(context) {
  return {
    load: () => get("bridges"),
    view: ({ bridges }) => [
      heading("Bridges", "A bridge is a queue whose far end is another hub or broker. It holds messages while the link is down.",
        button("New bridge", () => openForm(context, bridges), "primary")),
      !bridges.length ? h("section.card", {}, empty("No bridges yet", "Link this hub to another, or to an MQTT or AMQP 1.0 broker."))
        : card(searchBox(context, "Search bridges"), table(searched(context, bridges), "name", {
          Bridge: (bridge) => [h("a.title", { href: url`#/queues/${bridge.queue}` }, bridge.name), h("span.faint", {}, bridge.url ?? bridge.kind)],
          State: stateOf,
          Out: (bridge) => chips(bridge.out),
          In: (bridge) => chips(bridge.in),
          "#Backlog": (bridge) => figure(bridge.backlog),
          "#Oldest": (bridge) => (bridge.backlog ? span(secondsOf(bridge.oldest_age)) : none),
          "#Sent": (bridge) => figure(bridge.sent),
          "#Received": (bridge) => figure(bridge.received),
          "#Invalid": (bridge) => figure(bridge.invalid, url`#/queues/${bridge.queue}?tab=invalid`, "warn"),
          _Actions: ({ name, backlog }) => dangerButton("Delete", name, `The bridge and the ${counted(backlog, "message")} that it has yet to send will be deleted.`, () =>
            call("DELETE", url`bridges/${name}`).then(() => context.done(`Deleted ${name}.`))),
        })),
    ],
  };
}

/**
 * A connected bridge shows its last error too, with its age, as that may be why nothing crosses.
 * @param {Json} bridge
 */
const stateOf = ({ state, paused, since, last_error: error, last_error_time: errorTime, notice }) => [
  badge(state, TONES[state]),
  paused && [" ", badge("paused", "warn")],
  since && h("small", {}, ` ${ago(since)}`),
  [error && (state === "connected" ? `Last error, ${ago(errorTime)}: ${error}` : error), notice].map((text) => text && h("p", {}, h("small", {}, text))),
];

/**
 * There is no form to edit one: the hub does not show the credentials that saving would need.
 * @param {Context} context
 * @param {Json[]} bridges
 */
function openForm(context, bridges) {
  openDialog({
    title: "New bridge",
    verb: "Create",
    content: [
      field("Name", "name", "", { required: true, placeholder: "cloud" }),
      field("URL", "url", "", { required: true, placeholder: "https://hub.example.com", hint: "Another hub's http(s)://, or a broker's mqtt(s)://." }),
      field("User name", "username", "", { half: true }),
      field("Token or password", "token", "", { half: true, type: "password", autocomplete: "new-password" }),
      field("Topics to send", "out", "", { half: true, rows: 2, placeholder: "sensors/#" }),
      field("Topics to receive", "in", "", { half: true, rows: 2, placeholder: "commands/#" }),
      field("Prefix here", "local_prefix", "", { half: true }),
      field("Prefix there", "remote_prefix", "", { half: true, placeholder: "site/7/" }),
    ],
    async submit({ name, ...fields }) {
      requireNew(bridges, name);
      await call("PUT", url`bridges/${name}`, { ...fields, out: lines(fields.out), in: lines(fields.in) });
      await context.done(`Saved ${name}.`);
    },
  });
}
