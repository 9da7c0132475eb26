// Shows messages: a line for each, which opens to its fields and its body as JSON, text or hex.

import { url } from "./api.js";
import { h } from "./dom.js";
import { clock, counted, size } from "./format.js";
import { badge, button, copy, facts } from "./parts.js";

/** @typedef {import("./api.js").Json} Envelope */
/** @typedef {import("./dom.js").Child} Child */

const PREVIEW_CHARS = 160;
const MAX_TEXT_CHARS = 64 << 10;
const MAX_HEX_BYTES = 4 << 10;

/** @param {Envelope} message */
const bytesOf = ({ body = "", body_base64: base64 }) =>
  base64 ? Uint8Array.from(atob(base64), (char) => char.charCodeAt(0)) : new TextEncoder().encode(body);

/**
 * Indents JSON by its tokens. Parsing and printing it would round large numbers and merge repeated keys.
 * @param {string} text
 * @returns {Child[] | undefined} Nothing if it is not JSON, or too much of it.
 */
export function indent(text) {
  try {
    if (text.length > MAX_TEXT_CHARS) return undefined;
    JSON.parse(text);
  } catch {
    return undefined;
  }
  let depth = 0;
  const newline = () => `\n${"  ".repeat(Math.min(depth, 20))}`;
  return [...text.matchAll(/("(?:[^"\\]|\\.)*")(\s*:)?|\{\s*\}|\[\s*\]|[{}[\],]|[^\s{}[\],]+/g)].map(([token, string, colon]) => {
    if (colon) return [h("span.name", {}, string), ": "];
    if (token === "{" || token === "[") return (depth++, token + newline());
    if (token === "}" || token === "]") return (depth--, newline() + token);
    return token === "," ? token + newline() : h(string ? "span.string" : "span.literal", {}, token);
  });
}

/** @param {Uint8Array} bytes */
function hexDump(bytes) {
  const rows = [];
  for (let at = 0; at < Math.min(bytes.length, MAX_HEX_BYTES); at += 16) {
    const row = [...bytes.subarray(at, at + 16)];
    const hex = row.map((byte) => byte.toString(16).padStart(2, "0")).join(" ");
    const text = row.map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : "·")).join("");
    rows.push(`${at.toString(16).padStart(4, "0")}  ${hex.padEnd(47)}  ${text}`);
  }
  return rows.join("\n");
}

/** Remembers which messages of a page are open, and how bodies are shown. */
export class MessageViewer {
  /** @type {Set<string>} */
  #open = new Set();
  #form = "";
  #redraw;

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.#redraw = redraw;
  }

  /**
   * @param {Envelope[]} messages
   * @param {{actions?: (message: Envelope) => Child, onOpen?: () => void}} [options]
   */
  list(messages, { actions, onOpen } = {}) {
    return h("ul.messages", {}, messages.map((message) => {
      const key = message.serial ?? message.cursor;
      const open = this.#open.has(key);
      const onclick = () => {
        if (!this.#open.delete(key)) {
          this.#open.add(key);
          onOpen?.();
        }
        this.#redraw();
      };
      return h("li", { key },
        h("div.line", {},
          h("button.summary", { type: "button", "aria-expanded": String(open), onclick },
            h("time", {}, message.time && clock(message.time)),
            h("code.topic", {}, message.topic),
            message.retain && badge("retained", "accent"),
            message.reason && badge(message.reason.replaceAll("_", " "), "bad"),
            h("span.preview", {}, message.description ?? (message.body_base64 ? "binary" : message.body?.slice(0, PREVIEW_CHARS)))),
          actions?.(message)),
        open && this.detail(message));
    }));
  }

  /** @param {Envelope} message */
  detail(message) {
    const bytes = bytesOf(message);
    const text = message.body ?? new TextDecoder().decode(bytes);
    const json = indent(text);
    const forms = json ? ["JSON", "Text", "Hex"] : ["Text", "Hex"];
    const form = forms.includes(this.#form) ? this.#form : message.body_base64 ? "Hex" : forms[0];
    const cut = form === "Hex" ? bytes.length > MAX_HEX_BYTES : text.length > MAX_TEXT_CHARS;
    /** @param {string} name */
    const choose = (name) => () => {
      this.#form = name;
      this.#redraw();
    };
    return h("div.detail", {},
      h("div.body", {},
        h("div.actions", {},
          h("div.segments", {}, forms.map((name) => h("button", { type: "button", "aria-pressed": String(name === form), onclick: choose(name) }, name))),
          h("span.faint", {}, size(bytes.length), cut && ", of which this is the start"),
          button(message.body_base64 ? "Copy as base64" : "Copy", () => copy(message.body_base64 ?? text), "quiet")),
        h("pre", { class: form === "Hex" && "hex", tabindex: 0 }, form === "JSON" ? json : form === "Hex" ? hexDump(bytes) : text.slice(0, MAX_TEXT_CHARS))),
      facts([
        ["Reason", message.reason && [message.reason, message.attempts && `, after ${counted(message.attempts, "attempt")}`]],
        ["Description", message.description],
        ["Topic", message.topic],
        ["Id", message.id && (message.cursor ? h("a", { href: url`#/find?id=${message.cursor}`, title: "Where is this message?" }, message.id) : message.id)],
        ["Time", message.time && clock(message.time)],
        ["Sender", message.sender],
        ["Content type", message.content_type],
        ["Key", message.key],
        ["Reply to", message.reply_to],
        ["Correlation id", message.correlation_id ?? message.correlation_id_base64],
        ["Expires in", message.ttl],
        ["Headers", Object.entries(message.headers ?? {}).flatMap(([name, values]) => [values].flat().map((value) => `${name}: ${value}`)).join("\n")],
      ]));
  }
}
