// The nodes of a cluster: as the log shows them, and as their replicas of the store do.

import { explain, get } from "../api.js";
import { h } from "../dom.js";
import { clock } from "../format.js";
import { badge, card, facts, figure, heading, none, table } from "../parts.js";

/** @typedef {import("../api.js").Json} Json */
/** @typedef {import("../main.js").Context} Context */

/**
 * @param {Context} context
 * @returns {import("../main.js").Page}
 */
export function nodesPage(context) {
  return {
    // With no leader the store cannot say, and that is when this page is needed.
    load: () => get("cluster").catch((error) => ({ nodes: [], problem: explain(error) })),
    view(cluster) {
      const { status } = context.monitor;
      /** @type {Map<string, Json>} */
      const nodes = new Map();
      for (const node of [...status.nodes, ...cluster.nodes]) nodes.set(node.name, { ...nodes.get(node.name), ...node });
      return [
        heading("Nodes", nodes.size > 1 ? "A write is acknowledged once most nodes have it on disk." : "This hub is a single node. Three or five can run as one."),
        cluster.problem && h("p.problem", {}, cluster.problem),
        h("section.card", {}, table([...nodes.values()], "name", {
          Node: ({ name }) => h("span.title", {}, name, name === cluster.node && h("span.faint", {}, " (this one)")),
          State: (node) => (node.live && node.online !== false ? badge("live", "good") : badge("down", "bad")),
          Role: (node) => h("span.chips", {}, node.leader && badge("leads the log", "accent"), node.on_duty && badge("on duty")),
          Replica: ({ current, online }) => (!online ? none : current ? "current" : badge("catching up", "warn")),
          "#Lag": ({ lag }) => (lag === undefined ? none : figure(lag)),
        })),
        card("This node", h("div.padded", {}, facts([["Version", status.version], ["Started", clock(status.started)], ["Commits", status.ready ? "succeed" : "fail"]]))),
      ];
    },
  };
}
