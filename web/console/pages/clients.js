// Open connections, and MQTT sessions whether connected or not. The hub searches and pages both.

import { call, get, url } from "../api.js";
import { dangerButton } from "../dialog.js";
import { h } from "../dom.js";
import { ago, count, counted } from "../format.js";
import { total } from "../monitor.js";
import { badge, card, chips, empty, figure, heading, none, pager, searchBox, table, tabs } from "../parts.js";
import { protocolName } from "./overview.js";

/** @typedef {import("../api.js").Json} Json */
/** @typedef {import("../main.js").Context} Context */

const PAGE_SIZE = 50;
const MAY_RETURN = "The client may connect again. To keep it out, revoke its key.";

/**
 * @param {Context} context
 * @param {string} method
 * @param {string} path
 * @param {string} report
 */
const act = (context, method, path, report) => () => call(method, path).then(() => context.done(report));

/**
 * @param {Context} context
 * @param {Json[]} list
 */
export const clientTable = (context, list) => table(list, "id", {
  Client: (client) => h("span.title", {}, client.client_id ?? `#${client.id}`),
  Protocol: (client) => badge(protocolName(client.protocol)),
  Identity: (client) => client.name ?? none,
  Address: (client) => h("code", {}, client.address),
  Connected: (client) => ago(client.since),
  "#Subscriptions": (client) => figure(client.subscriptions),
  _Actions: (client) => dangerButton("Disconnect", client.client_id ?? client.address, MAY_RETURN, act(context, "DELETE", url`clients/${client.id}`, "Disconnected.")),
});

/**
 * @param {Context} context
 * @returns {import("../main.js").Page}
 */
export function clientsPage(context) {
  /** @param {Json[]} list */
  const clients = (list) => clientTable(context, list);

  /** @param {Json[]} list */
  const sessions = (list) => table(list, "client_id", {
    Client: (session) => h("span.title", {}, session.client_id),
    State: (session) => [session.connected ? badge("online", "good") : badge("offline"), " ", session.persistent && badge("persistent", "accent")],
    Identity: (session) => session.owner ?? none,
    Subscriptions: (session) => chips(session.filters),
    Since: (session) => ago(session.since),
    "#Owed": (session) => figure(session.owed),
    _Actions: ({ client_id: id, connected, owed }) => [
      connected && dangerButton("Disconnect", id, MAY_RETURN, act(context, "POST", url`sessions/${id}/disconnect`, "Disconnected.")),
      dangerButton("Delete", id, `Its subscriptions and the ${counted(owed, "message")} that it is owed will be deleted.`, act(context, "DELETE", url`sessions/${id}`, "Deleted the session.")),
    ],
  });

  return {
    async load() {
      const tab = context.param("tab") === "sessions" ? "sessions" : "clients";
      return { tab, page: await get(url`${tab}?limit=${PAGE_SIZE}&search=${context.param("search")}&after=${context.param("after") || (tab === "clients" ? 0 : "")}`) };
    },
    view({ tab, page }) {
      const { status } = context.monitor;
      const labels = { clients: ["Connections", badge(count(total(status, "connections")))], sessions: ["MQTT sessions", badge(count(status.sessions))] };
      const list = page[tab].length ? { clients, sessions }[/** @type {"clients" | "sessions"} */ (tab)](page[tab])
        : context.param("search") ? empty("Nothing matches") : empty(tab === "clients" ? "Nobody is connected" : "No sessions", "Clients appear here as they connect.");
      return [
        heading("Clients", "Who is connected to this node, and what the hub keeps for MQTT clients while they are away."),
        card(tabs(context, labels, tab), [list, pager(context, page)], searchBox(context, "Search clients")),
      ];
    },
  };
}
