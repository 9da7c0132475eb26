// The form that publishes a message.

import { call } from "./api.js";
import { checkbox, field, lines, openDialog } from "./dialog.js";
import { toast } from "./parts.js";

/** @param {string} topic */
export function openPublish(topic) {
  openDialog({
    title: "Publish a message",
    verb: "Publish",
    content: [
      field("Topic", "topic", topic, { required: true, placeholder: "site/7/temp" }),
      field("Body", "body", "", { rows: 5 }),
      field("Content type", "content_type", "", { half: true, placeholder: "application/json" }),
      field("Key", "key", "", { half: true, hint: "Queues keep the order within a key." }),
      field("Delay", "delay", "", { half: true, placeholder: "30s" }),
      field("Time to live", "ttl", "", { half: true, placeholder: "7d" }),
      field("Headers", "headers", "", { rows: 2, placeholder: "region: eu" }),
      checkbox("Retain it as the topic's value", "retain"),
    ],
    async submit({ body, headers, retain, ...fields }) {
      const query = [
        ...Object.entries({ ...fields, retain: retain && "true" }).filter(([, value]) => value),
        ...lines(headers).map((line) => ["header", line.replace(/\s*:\s*/, ":")]),
      ];
      const { id } = await call("POST", `topics?${query.map((pair) => pair.map(encodeURIComponent).join("=")).join("&")}`, body);
      toast(`Published as ${id}.`);
    },
  });
}
