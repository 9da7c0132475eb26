// A live view of the newest messages on a filter.

import { explain, get, openSocket, url } from "./api.js";
import { h } from "./dom.js";
import { MessageViewer } from "./message.js";
import { badge, button, card, empty } from "./parts.js";

/** @typedef {import("./api.js").Json} Envelope */

const SHOWN = 50;
// Past either within one second, the tail unsubscribes for a second. So a flood costs neither the page nor the hub.
const MAX_MESSAGES = 200;
const MAX_BYTES = 4 << 20;
const REST_MS = 1000;

export class Tail {
  /** @type {Envelope[]} Newest first. */
  messages = [];
  /** @type {Envelope[] | undefined} What is shown while paused. */
  #held;
  /** @type {import("../hubbub.js").Hub | undefined} */
  #socket;
  #second = { start: 0, messages: 0, bytes: 0 };
  #sampledAt = -Infinity;
  #serial = 0;
  #problem = "";
  #closed = false;
  #redraw;
  #viewer;

  /**
   * @param {string} filter
   * @param {() => void} redraw
   */
  constructor(filter, redraw) {
    this.filter = filter;
    this.#redraw = redraw;
    this.#viewer = new MessageViewer(redraw);
    this.#start().catch(this.#fail);
  }

  close() {
    this.#closed = true;
    this.#socket?.close();
  }

  view() {
    const shown = this.#held ?? this.messages;
    /** @param {Envelope[]} [messages] */
    const hold = (messages) => {
      this.#held = messages;
      this.#redraw();
    };
    return card(
      h("h2", {}, "Live ", h("code", {}, this.filter)),
      this.#problem ? h("p.problem", { role: "alert" }, this.#problem)
        : shown.length ? this.#viewer.list(shown, { onOpen: () => hold(shown) })
        : empty("Waiting for a message", "It will appear here as it arrives."),
      performance.now() - this.#sampledAt < 3 * REST_MS && badge("too fast: showing samples", "warn"),
      this.#held ? [badge("paused", "warn"), button("Resume", () => hold())] : button("Pause", () => hold(shown)));
  }

  /** @param {unknown} error */
  #fail = (error) => {
    this.#problem = explain(error);
    this.#redraw();
  };

  async #start() {
    if (/^\$(queue|share)\//.test(this.filter)) throw new Error("Following that would take its messages. Look at them under Queues.");
    const { cursor } = await get("cursor");
    const { messages } = await get(url`history?topic=${this.filter}&last=${SHOWN / 2}`);
    const seen = new Set(messages.map((/** @type {Envelope} */ message) => message.cursor));
    this.messages = messages.toReversed();
    this.#redraw();
    this.#follow(cursor, seen);
  }

  /**
   * @param {string} after
   * @param {Set<string | undefined>} seen
   */
  #follow(after, seen = new Set()) {
    if (this.#closed) return;
    this.#socket ??= openSocket({ onError: this.#fail });
    const subscription = this.#socket.subscribe(this.filter, (message) => {
      if (seen.has(message.cursor)) return;
      const { bytes } = message;
      this.messages = [{ ...envelopeOf(message, bytes), serial: ++this.#serial }, ...this.messages.slice(0, SHOWN - 1)];
      this.#redraw();
      if (this.#isFlood(bytes.length)) {
        subscription.close();
        this.#sampledAt = performance.now();
        this.#resume();
      }
    }, { after, onGap() {} });
  }

  #resume() {
    if (!this.#closed) setTimeout(() => get("cursor").then(({ cursor }) => this.#follow(cursor), () => this.#resume()), REST_MS);
  }

  /** @param {number} bytes Of one more message. */
  #isFlood(bytes) {
    if (performance.now() - this.#second.start > REST_MS) this.#second = { start: performance.now(), messages: 0, bytes: 0 };
    return ++this.#second.messages > MAX_MESSAGES || (this.#second.bytes += bytes) > MAX_BYTES;
  }
}

/**
 * @param {import("../hubbub.js").Message} message
 * @param {Uint8Array} bytes
 */
function envelopeOf(message, bytes) {
  const { topic, id, cursor, time, sender, key, headers, contentType, replyTo, correlationId, text } = message;
  const again = new TextEncoder().encode(text);
  const isText = again.length === bytes.length && again.every((byte, i) => byte === bytes[i]);
  return {
    topic, id, cursor, time, sender, key, headers, content_type: contentType, reply_to: replyTo,
    ...(correlationId instanceof Uint8Array ? { correlation_id_base64: base64Of(correlationId) } : { correlation_id: correlationId }),
    ...(isText ? { body: text } : { body_base64: base64Of(bytes) }),
  };
}

/** @param {Uint8Array} bytes */
const base64Of = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
