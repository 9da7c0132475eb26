/**
 * The hubbub client, for browsers and Node.
 *
 *     import { connect } from "http://127.0.0.1:8080/hubbub.js";
 *     const hub = connect();
 *     hub.subscribe("chat/#", (message) => console.log(message.text));
 *     await hub.publish("chat/1", "hi");
 *
 * Two rules hold across any lost connection:
 *  - A subscription yields each stored message once and in order, or reports a gap.
 *  - A publish is sent again under the same id until the hub confirms it, or it rejects.
 *
 * This is one file because it is served as it stands. Node imports nothing by URL, and many pages may
 * not, so users save a copy, which must work alone. A page also gets it whole in one request, and
 * never half from each of two versions of the hub.
 *
 * From the top: types, messages, the Hub, subscriptions, the Session that outlives sockets, the Link
 * that is one, and conversions.
 * @module
 */

/** @typedef {number | string} Duration Milliseconds, or text such as "30s" or "7d". */
/** @typedef {"connecting" | "connected" | "reconnecting" | "closed"} State */
/** @typedef {Record<string, any>} Frame One JSON object of the wire protocol. */

/**
 * @typedef {object} ConnectOptions
 * @property {string | (() => string | Promise<string>)} [token] A function is called again whenever a new token is needed.
 * @property {(state: State, cause?: HubbubError) => void} [onState]
 * @property {(error: unknown) => void} [onError] Takes failures that have no other handler. Default: console.error.
 * @property {boolean} [compress] Compress large messages.
 * @property {Duration} [timeout] How long a call keeps trying. Default 2 minutes, at most 9.
 * @property {Duration} [heartbeat] Ping after this much silence, and reconnect after as much again. Default 15 s.
 * @property {new (url: string) => any} [WebSocket] An implementation, where there is no global one.
 */

/**
 * @typedef {object} PublishOptions
 * @property {string} [id] The same id within 10 minutes is stored once. Default: a random one.
 * @property {string} [contentType]
 * @property {Record<string, string | string[]>} [headers]
 * @property {string} [replyTo]
 * @property {string | Uint8Array} [correlationId]
 * @property {string} [key] A queue leases one message of a key at a time, in order.
 * @property {Duration} [ttl]
 * @property {Duration} [delay]
 * @property {boolean} [retain] Keep it as the topic's value.
 * @property {boolean} [volatile] Neither store it nor send it again.
 */

/**
 * @typedef {object} SubscribeOptions
 * @property {string | null} [after] A cursor to resume from. Without it, retained values come first.
 * @property {boolean} [latestOnly] When behind, skip to the newest message of each topic.
 * @property {{name?: string, info?: unknown}} [presence] Be present on the topic while subscribed.
 * @property {() => unknown} [onStart] Runs, in order with the messages, each time the subscription starts or resumes.
 * @property {() => unknown} [onGap] Runs where messages may have been missed. Default: an error to `onError`.
 * @property {(error: unknown) => void} [onError] Default: the connection's.
 */

/**
 * @typedef {object} ConsumeOptions
 * @property {number} [prefetch] How many messages to hold, and to handle, at a time. Default 1.
 * @property {Duration} [lease] Default 30 s.
 * @property {(error: unknown) => void} [onError] Default: the connection's.
 */

/** @typedef {{id: string, cursor?: string, duplicate?: boolean}} Published */
/** @typedef {{name: string, info?: any}} Member */
/** @typedef {(message: Message) => unknown} Handler */

const MAX_UNCONFIRMED_CHARS = 64 << 20;
const MAX_BACKLOG_ITEMS = 1000;
const MAX_BACKLOG_CHARS = 8 << 20;
const MAX_TIMEOUT_MS = 9 * 60_000; // the hub remembers an id for 10 minutes
const MAX_BACKOFF_MS = 10_000;
const MAX_REREAD_WAIT_MS = 2000;
const HANDSHAKE_MS = 20_000;
const CLOSE_TOO_LARGE = 1009;

/**
 * Connects to a hub, and stays connected until `close`. Calls made meanwhile wait for the connection.
 * @param {string | URL} [url] Default: the hub that served this module.
 * @param {ConnectOptions} [options]
 */
export function connect(url = new URL(".", import.meta.url), options = {}) {
  return new Hub(url, options);
}

/** A failure with a stable `code`, such as "forbidden" or "timeout". */
export class HubbubError extends Error {
  /**
   * @param {string} code
   * @param {string} detail
   */
  constructor(code, detail) {
    super(detail);
    this.name = "HubbubError";
    this.code = code;
  }
}

/** A message that has arrived. */
export class Message {
  #envelope;
  #hub;
  #session;

  /**
   * @internal
   * @param {Frame} envelope
   * @param {Hub} hub
   * @param {Session} session
   */
  constructor(envelope, hub, session) {
    this.#envelope = envelope;
    this.#hub = hub;
    this.#session = session;
    const { correlation_id: correlation, correlation_id_base64: binaryCorrelation } = envelope;
    /** @type {string} */
    this.topic = envelope.topic;
    /** @type {string | undefined} */
    this.id = envelope.id;
    /** @type {string | undefined} */
    this.cursor = envelope.cursor;
    /** @type {Date | undefined} */
    this.time = envelope.time && new Date(envelope.time);
    /** @type {string | undefined} */
    this.sender = envelope.sender;
    /** @type {string | undefined} */
    this.contentType = envelope.content_type;
    /** @type {Record<string, string | string[]>} */
    this.headers = envelope.headers ?? {};
    /** @type {string | undefined} */
    this.replyTo = envelope.reply_to;
    /** @type {string | Uint8Array | undefined} */
    this.correlationId = binaryCorrelation ? fromBase64(binaryCorrelation) : correlation;
    /** @type {string | undefined} */
    this.key = envelope.key;
    /** Whether this is a topic's retained value, sent because the subscription is new. */
    this.retained = envelope.retain === true;
    /** @type {string | undefined} */
    this.receipt = envelope.receipt;
    /** @type {number | undefined} */
    this.attempt = envelope.attempt;
    /** @type {string | undefined} */
    this.reason = envelope.reason;
    /** @type {string | undefined} */
    this.description = envelope.description;
    /** Whether it has been acknowledged, released or rejected. */
    this.settled = false;
  }

  /** @returns {string} The body as text. */
  get text() {
    return this.#envelope.body ?? new TextDecoder().decode(this.bytes);
  }

  /** @returns {any} The body, parsed as JSON. */
  get json() {
    return JSON.parse(this.text);
  }

  /** @returns {Uint8Array} The body's exact bytes. */
  get bytes() {
    const { body, body_base64: base64 } = this.#envelope;
    return base64 ? fromBase64(base64) : new TextEncoder().encode(body);
  }

  /**
   * Answers a request.
   * @param {unknown} body
   * @param {PublishOptions} [options]
   */
  async reply(body, options) {
    if (!this.replyTo) throw new HubbubError("bad_request", "this message has no reply address");
    return this.#hub.publish(this.replyTo, body, { correlationId: this.correlationId, ...options });
  }

  /** Tells the queue that the message is done. */
  ack() {
    return this.#settle({ op: "ack" });
  }

  /**
   * Gives the message back to its queue.
   * @param {Duration} [delay] Default: the queue's retry schedule.
   */
  release(delay) {
    return this.#settle({ op: "release", delay: toDuration(delay) });
  }

  /**
   * Moves the message to the queue's invalid messages.
   * @param {string} [description]
   */
  reject(description) {
    return this.#settle({ op: "reject", description });
  }

  /**
   * Makes the lease end later.
   * @param {Duration} [lease] From now. Default: the queue's.
   */
  extend(lease) {
    return this.#settle({ op: "extend", lease: toDuration(lease) });
  }

  /** @param {Frame} frame */
  async #settle(frame) {
    const receipts = [receiptOf(this)];
    this.settled ||= frame.op !== "extend";
    await this.#session.call({ ...frame, receipts });
  }
}

/** A connection to a hub. */
export class Hub {
  #session;
  #idPrefix = toBase64(crypto.getRandomValues(new Uint8Array(15))).replace(/[+/]/g, "_");
  #idCount = 0;

  /**
   * @param {string | URL} url
   * @param {ConnectOptions} [options]
   */
  constructor(url, options = {}) {
    this.#session = new Session(url, options);
  }

  /** @returns {State} */
  get state() {
    return this.#session.state;
  }

  /**
   * Publishes a message, and resolves once it is on disk.
   * @param {string} topic
   * @param {unknown} [body] Text and bytes go as they are, anything else as JSON.
   * @param {PublishOptions} [options]
   * @returns {Promise<Published>}
   */
  async publish(topic, body, options = {}) {
    const once = options.volatile === true;
    const envelope = toEnvelope(topic, body, { ...options, id: options.id ?? (once ? undefined : this.#newId()) });
    const { id, cursor, duplicate } = await this.#session.call({ op: "publish", ...envelope }, { once });
    return { id, cursor, duplicate };
  }

  /**
   * Listens to a filter. Messages go to `handler` one at a time, each awaited; without one, use `for await`.
   * @overload
   * @param {string | string[]} filter
   * @param {Handler} handler
   * @param {SubscribeOptions} [options]
   * @returns {Subscription}
   */
  /**
   * @overload
   * @param {string | string[]} filter
   * @param {SubscribeOptions} [options]
   * @returns {Subscription}
   */
  /**
   * @param {string | string[]} filter
   * @param {Handler | SubscribeOptions} [handler]
   * @param {SubscribeOptions} [options]
   */
  subscribe(filter, handler, options = {}) {
    if (typeof handler !== "function") options = handler ?? options;
    if ([filter].flat().some((one) => one.startsWith("$queue/"))) {
      throw new HubbubError("bad_topic", "a queue's messages need acknowledging: use consume(name)");
    }
    const frame = {
      [Array.isArray(filter) ? "topics" : "topic"]: filter,
      latest_only: options.latestOnly,
      presence: options.presence,
      mark_retained: true,
    };
    return new Subscription(this, this.#session, frame, options, typeof handler === "function" ? handler : undefined);
  }

  /**
   * Takes messages from a queue, in competition with its other consumers. While `handler` runs the lease is
   * extended; the message is acknowledged when it returns and released if it throws. Without a handler, use
   * `for await` and settle each message yourself.
   * @overload
   * @param {string} queue
   * @param {Handler} handler
   * @param {ConsumeOptions} [options]
   * @returns {Subscription}
   */
  /**
   * @overload
   * @param {string} queue
   * @param {ConsumeOptions} [options]
   * @returns {Subscription}
   */
  /**
   * @param {string} queue
   * @param {Handler | ConsumeOptions} [handler]
   * @param {ConsumeOptions} [options]
   */
  consume(queue, handler, options = {}) {
    if (typeof handler !== "function") options = handler ?? options;
    const { prefetch = 1, lease = 30_000, onError = this.#session.onError } = options;
    const frame = { topic: `$queue/${queue}`, prefetch, lease: toDuration(lease) };
    const leaseMs = toMilliseconds(lease);
    // Not awaited: the hub keeps the number of running handlers within prefetch.
    /** @type {Handler | undefined} */
    const start = typeof handler === "function" ? (m) => void work(m, handler, leaseMs, onError) : undefined;
    return new Subscription(this, this.#session, frame, { onError }, start);
  }

  /**
   * Publishes a message and resolves with the first reply. A request is never sent twice.
   * @param {string} topic
   * @param {unknown} [body]
   * @param {PublishOptions & {timeout?: Duration}} [options] The default timeout is 10 s.
   */
  async request(topic, body, { timeout = 10_000, ...options } = {}) {
    const frame = { op: "request", ...toEnvelope(topic, body, options), timeout: toDuration(timeout) };
    const reply = await this.#session.call(frame, { once: true, timeoutMs: toMilliseconds(timeout) + 1000 });
    return new Message(reply, this, this.#session);
  }

  /**
   * Acknowledges and publishes messages in one transaction: all of it happens, or none.
   * @param {{publish?: (PublishOptions & {topic: string, body?: unknown})[], ack?: Message[], id?: string}} commit
   * @returns {Promise<{published: Published[], duplicate: boolean}>} `published` is empty for a duplicate.
   */
  async commit({ publish = [], ack = [], id = this.#newId() }) {
    const { published = [], duplicate = false } = await this.#session.call({
      op: "commit",
      id,
      publish: publish.map(({ topic, body, ...options }) => toEnvelope(topic, body, options)),
      ack: ack.map(receiptOf),
    });
    for (const message of ack) message.settled = true;
    return { published, duplicate };
  }

  /**
   * Lists who is present on a topic.
   * @param {string} topic
   * @returns {Promise<(Member & {since: string, connections: number})[]>}
   */
  async presence(topic) {
    return (await this.#session.call({ op: "presence", topic })).members;
  }

  /**
   * Calls `handler` with all who are present on a topic, now and after each change.
   * @param {string} topic
   * @param {(members: Member[]) => unknown} handler
   */
  watchPresence(topic, handler) {
    /** @type {Map<string, Member>} */
    let members = new Map();
    // Events wait while the list loads. One that the list already shows does no harm.
    const load = async () => {
      members = new Map((await this.presence(topic)).map(({ name, info }) => [name, { name, info }]));
      return handler([...members.values()]);
    };
    /** @type {Handler} */
    const apply = (message) => {
      const { event, name, info } = message.json;
      if (event === "join") members.set(name, { name, info });
      else members.delete(name);
      return handler([...members.values()]);
    };
    return this.subscribe(`$presence/${topic}`, apply, { onStart: load, onGap: load });
  }

  /**
   * Reads a page of the history, oldest first.
   * @param {string} filter
   * @param {{last?: number, after?: string | null, before?: string | null, since?: Date | string, limit?: number}} [query]
   * @returns {Promise<{messages: Message[], next?: string, more: boolean, gap: boolean}>}
   */
  async history(filter, query = {}) {
    const since = query.since instanceof Date ? query.since.toISOString() : query.since;
    const page = await this.#session.get("v1/history/", { ...query, since, topic: filter });
    const messages = page.messages.map((/** @type {Frame} */ envelope) => new Message(envelope, this, this.#session));
    return { messages, next: page.next, more: page.more === true, gap: page.gap === true };
  }

  /**
   * Returns the hub's present cursor. Take it, load your state, then subscribe after it.
   * @returns {Promise<string>}
   */
  async cursor() {
    return (await this.#session.get("v1/cursor", {})).cursor;
  }

  /** Ends all subscriptions and the connection. Calls that are still unanswered reject. */
  close() {
    this.#session.close();
  }

  #newId() {
    return `${this.#idPrefix}-${(this.#idCount++).toString(36)}`;
  }
}

/**
 * Runs a queue's handler on one message, under its lease.
 * @param {Message} message
 * @param {Handler} handler
 * @param {number} leaseMs
 * @param {(error: unknown) => void} onError
 */
async function work(message, handler, leaseMs, onError) {
  // A lost lease is reported once, by the settlement.
  const renewal = setInterval(() => message.extend(leaseMs).catch(() => clearInterval(renewal)), leaseMs / 3);
  let failed = false;
  try {
    await handler(message);
  } catch (error) {
    failed = true;
    onError(error);
  }
  clearInterval(renewal);
  if (!message.settled) await (failed ? message.release() : message.ack()).catch(onError);
}

/**
 * Messages from a filter or a queue. A reader that falls far behind costs no more memory:
 * the subscription pauses, and later catches up from the hub's history.
 */
export class Subscription {
  #hub;
  #session;
  #frame;
  #options;
  #onError;
  #isQueue;
  #backlog = new Backlog();
  #started = deferred();
  #wakeup = deferred();
  #hasReader = false;
  #closed = false;
  #paused = false;
  /** @type {unknown} */
  #failure;
  /** @type {number | undefined} Its number on the present link. */
  #ref;
  /** @type {string | undefined} The cursor of the last frame to arrive, where `cursor` is of the last one read. */
  #resumeAt;
  /** Retained values are still arriving. A resume would skip the rest of them. */
  #inRetained = false;

  /**
   * @internal
   * @param {Hub} hub
   * @param {Session} session
   * @param {Frame} frame
   * @param {SubscribeOptions} options
   * @param {Handler} [handler]
   */
  constructor(hub, session, frame, options, handler) {
    this.#hub = hub;
    this.#session = session;
    this.#frame = frame;
    this.#options = options;
    this.#onError = options.onError ?? session.onError;
    this.#isQueue = "prefetch" in frame;
    this.#resumeAt = options.after || undefined; // sessionStorage gives null for nothing
    /** @type {string | undefined} Pass it as `after` to go on from the last message that was read. */
    this.cursor = this.#resumeAt;
    /** @type {Promise<void>} Resolves when the hub first confirms the subscription, and rejects if it refuses. */
    this.ready = this.#started.promise;
    this.ready.catch(() => {}); // the reader hears of it too
    session.add(this);
    if (handler) this.#feed(handler).catch(this.#onError);
  }

  /** Ends the subscription. A queue gets back the messages that are not yet settled. */
  close() {
    this.#backlog.clear();
    this.#leave();
    this.end(undefined);
  }

  /**
   * Yields the messages, and throws if the hub ends the subscription. Leaving the loop closes it.
   * @returns {AsyncGenerator<Message, void>}
   */
  async *[Symbol.asyncIterator]() {
    if (this.#hasReader) throw new HubbubError("bad_request", "this subscription already has a handler or a loop");
    this.#hasReader = true;
    try {
      while (!this.#closed || this.#backlog.size > 0) {
        const frame = this.#backlog.shift();
        if (!frame) {
          await this.#caughtUp();
          continue;
        }
        if (movesCursor(frame) && !this.#isQueue) this.cursor = frame.cursor;
        if (frame.op === "message") yield new Message(frame, this.#hub, this.#session);
        else if (frame.op === "ok") await this.#guard(() => this.#options.onStart?.());
        else if (frame.op === "gap") await this.#guard(this.#options.onGap ?? throwGap);
      }
      if (this.#failure) throw this.#failure;
    } finally {
      this.close();
    }
  }

  /** @internal Subscribes on a link that has just come up. */
  open() {
    if (this.#paused && !this.#options.presence) return;
    const after = this.#paused ? undefined : this.#resumeAt;
    this.#ref = this.#session.listen(this, { op: "subscribe", ...this.#frame, after });
  }

  /** @internal The link is gone. */
  interrupt() {
    this.#ref = undefined;
    if (this.#isQueue) this.#backlog.clear(); // the hub has taken these back
    if (this.#inRetained) {
      this.#inRetained = false;
      this.#resumeAt = undefined;
      this.#backlog.push({ op: "gap" }, 0);
      this.#wakeup.resolve();
    }
  }

  /**
   * @internal
   * @param {Frame} frame
   * @param {number} chars Its size on the wire.
   */
  receive(frame, chars) {
    if (frame.op === "error") return this.end(toError(frame));
    if (this.#paused) return;
    if (frame.op === "ok") {
      this.#started.resolve();
      if (this.#resumeAt) delete frame.cursor; // it may lie beyond a gap that we have yet to hear of
    }
    if (!this.#isQueue && movesCursor(frame)) {
      this.#inRetained = frame.op === "ok";
      this.#resumeAt = frame.cursor;
    }
    const supersedes = frame.op === "message" && this.#options.latestOnly;
    this.#backlog.push(frame, chars, supersedes ? frame.topic : undefined);
    this.#wakeup.resolve();
    if (this.#backlog.isFull && !this.#isQueue && !this.#inRetained) {
      this.#paused = true;
      // A member must stay subscribed to stay present. It drops what comes, and asks for it again later.
      if (!this.#options.presence) this.#leave();
    }
  }

  /**
   * @internal Nothing more will arrive. The reader still gets what has.
   * @param {unknown} failure
   */
  end(failure) {
    if (this.#closed) return;
    this.#closed = true;
    this.#failure = failure;
    if (this.#isQueue) this.#backlog.clear();
    this.#session.remove(this, this.#ref);
    this.#ref = undefined;
    this.#started.reject(failure ?? new HubbubError("closed", "the subscription was closed"));
    this.#wakeup.resolve();
  }

  #leave() {
    if (this.#ref !== undefined) this.#session.unlisten(this.#ref);
    this.#ref = undefined;
  }

  #caughtUp() {
    if (this.#paused) {
      this.#paused = false;
      this.#leave();
      if (this.#session.state === "connected") this.open();
    }
    this.#wakeup = deferred();
    return this.#wakeup.promise;
  }

  /** @param {Handler} handler */
  async #feed(handler) {
    for await (const message of this) await this.#guard(() => handler(message));
  }

  /** @param {() => unknown} callback The user's. Its failure must not end the subscription. */
  async #guard(callback) {
    try {
      await callback();
    } catch (error) {
      this.#onError(error);
    }
  }
}

/** @param {Frame} frame */
function movesCursor(frame) {
  return frame.cursor !== undefined && frame.retain !== true;
}

function throwGap() {
  throw new HubbubError("gap", "messages may have been missed; pass onGap to load your state afresh");
}

/** Frames that have arrived and are not yet read, oldest first. */
class Backlog {
  /** @type {Map<unknown, {frame: Frame, chars: number}>} */
  #entries = new Map();
  #chars = 0;

  get size() {
    return this.#entries.size;
  }

  get isFull() {
    return this.size >= MAX_BACKLOG_ITEMS || this.#chars >= MAX_BACKLOG_CHARS;
  }

  /**
   * @param {Frame} frame
   * @param {number} chars
   * @param {unknown} [key] An earlier frame under the same key is dropped.
   */
  push(frame, chars, key = frame) {
    this.#take(key);
    this.#entries.set(key, { frame, chars });
    this.#chars += chars;
  }

  shift() {
    return this.#take(this.#entries.keys().next().value);
  }

  clear() {
    this.#entries.clear();
    this.#chars = 0;
  }

  /** @param {unknown} key */
  #take(key) {
    const entry = this.#entries.get(key);
    this.#entries.delete(key);
    this.#chars -= entry?.chars ?? 0;
    return entry?.frame;
  }
}

/**
 * @typedef {object} Call An op that waits for its answer.
 * @property {string} text
 * @property {boolean} once It must not be sent twice.
 * @property {boolean} sent
 * @property {number} deadline
 * @property {Deferred} answer
 */

/** @internal What outlives a socket: subscriptions, unanswered calls and the token. */
class Session {
  /** @type {State} */
  state = "connecting";
  #base;
  #options;
  #timeoutMs;
  #heartbeatMs;
  #token;
  #ticker;
  #stop = new AbortController();
  /** @type {Link | undefined} */
  #link;
  /** @type {Set<Subscription>} */
  #subscriptions = new Set();
  /** @type {Map<number, Subscription>} By their numbers on the present link. */
  #listeners = new Map();
  /** @type {Map<number, Call>} In the order in which they must be sent. */
  #calls = new Map();
  #callChars = 0;
  #nextRef = 1;
  #failures = 0;
  #refreshing = false;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #retry;

  /**
   * @param {string | URL} url
   * @param {ConnectOptions} options
   */
  constructor(url, options) {
    this.#base = toBaseURL(url);
    this.#options = { ...options, WebSocket: options.WebSocket ?? globalThis.WebSocket };
    if (!this.#options.WebSocket) {
      throw new TypeError("no WebSocket here: pass one as the WebSocket option, or run node --experimental-websocket");
    }
    /** @type {(error: unknown) => void} */
    this.onError = options.onError ?? ((error) => console.error(error));
    this.#timeoutMs = Math.min(toMilliseconds(options.timeout ?? 120_000), MAX_TIMEOUT_MS);
    this.#heartbeatMs = toMilliseconds(options.heartbeat ?? 15_000);
    this.#token = new Token(options.token);
    // Timers stand still while a laptop sleeps, so each tick looks at the wall clock.
    this.#ticker = setInterval(() => this.#tick(), Math.min(1000, this.#heartbeatMs / 2));
    const { signal } = this.#stop;
    globalThis.addEventListener?.("online", () => this.#hurry(), { signal });
    globalThis.document?.addEventListener("visibilitychange", () => this.#hurry(), { signal });
    this.#dial();
  }

  /**
   * Sends an op, on later links too, until it is answered or its time is up.
   * @param {Frame} frame
   * @param {{once?: boolean, timeoutMs?: number}} [options]
   * @returns {Promise<Frame>}
   */
  async call(frame, { once = false, timeoutMs = this.#timeoutMs } = {}) {
    if (this.state === "closed") throw new HubbubError("closed", "the connection is closed");
    const ref = this.#nextRef++;
    const text = JSON.stringify({ ref, ...frame });
    if (this.#callChars + text.length > MAX_UNCONFIRMED_CHARS) {
      throw new HubbubError("limit_reached", "64 MiB of calls are unanswered; await some before making more");
    }
    const call = { text, once, sent: false, deadline: Date.now() + timeoutMs, answer: deferred() };
    this.#calls.set(ref, call);
    this.#callChars += text.length;
    if (this.state === "connected") this.#send(call);
    return call.answer.promise;
  }

  /**
   * Reads from the hub's HTTP interface. Like a call, it keeps trying until its time is up.
   * @param {string} path
   * @param {Record<string, string | number | null | undefined>} query
   * @returns {Promise<Frame>}
   */
  async get(path, query) {
    const url = new URL(path, this.#base);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined && value !== null) url.searchParams.set(name, String(value));
    }
    const signal = AbortSignal.timeout(this.#timeoutMs);
    while (this.state !== "closed") {
      try {
        return await this.#fetch(url, signal);
      } catch (error) {
        if (error instanceof HubbubError && error.code !== "unavailable") throw error;
        if (signal.aborted) throw new HubbubError("timeout", `cannot read ${url.origin}${url.pathname}: ${error}`);
      }
      await new Promise((resolve) => setTimeout(resolve, MAX_REREAD_WAIT_MS * Math.random()));
    }
    throw new HubbubError("closed", "the connection is closed");
  }

  /**
   * @param {URL} url
   * @param {AbortSignal} signal
   * @returns {Promise<Frame>}
   */
  async #fetch(url, signal) {
    const token = await this.#token.get();
    const headers = token ? { Authorization: `Bearer ${token}` } : undefined;
    const response = await fetch(url, { headers, signal });
    if (response.ok) return response.json();
    const isProblem = response.headers.get("Content-Type")?.includes("json");
    if (isProblem) throw toError(await response.json());
    throw new HubbubError(response.status >= 500 ? "unavailable" : "bad_request", `HTTP ${response.status}`); // a proxy's
  }

  /** @param {Subscription} subscription */
  add(subscription) {
    if (this.state === "closed") throw new HubbubError("closed", "the connection is closed");
    this.#subscriptions.add(subscription);
    if (this.state === "connected") subscription.open();
  }

  /**
   * @param {Subscription} subscription
   * @param {number} [ref]
   */
  remove(subscription, ref = 0) {
    this.#subscriptions.delete(subscription);
    this.#listeners.delete(ref);
  }

  /**
   * @param {Subscription} subscription
   * @param {Frame} frame
   */
  listen(subscription, frame) {
    const ref = this.#nextRef++;
    this.#listeners.set(ref, subscription);
    this.#link?.send(JSON.stringify({ ref, ...frame }));
    return ref;
  }

  /** @param {number} sub */
  unlisten(sub) {
    this.#listeners.delete(sub);
    // The ref keeps quiet an error that says that the hub ended it first.
    this.#link?.send(JSON.stringify({ op: "unsubscribe", ref: this.#nextRef++, sub }));
  }

  /** @param {HubbubError} [cause] */
  close(cause) {
    if (this.state === "closed") return;
    clearInterval(this.#ticker);
    clearTimeout(this.#retry);
    this.#stop.abort();
    this.#link?.close();
    this.#link = undefined;
    for (const subscription of this.#subscriptions) {
      if (cause) subscription.end(cause);
      else subscription.close();
    }
    for (const ref of this.#calls.keys()) this.#giveUp(ref, cause ?? new HubbubError("closed", "the connection was closed"));
    this.#setState("closed", cause);
  }

  async #dial() {
    this.#retry = undefined;
    const link = new Link(this.#heartbeatMs, {
      onFrame: (frame, chars) => this.#receive(frame, chars),
      onLost: (cause) => this.#lose(link, cause),
    });
    this.#link = link;
    try {
      const token = await this.#token.get();
      const url = new URL(`v1/ws?auth=op${this.#options.compress ? "&compress=true" : ""}`, this.#base);
      const Socket = /** @type {new (url: string) => WebSocket} */ (this.#options.WebSocket);
      this.#token.accepted(await link.open(() => new Socket(url.href.replace(/^http/, "ws")), token));
    } catch (error) {
      return this.#lose(link, error instanceof HubbubError ? error : new HubbubError("unavailable", `cannot connect: ${error}`));
    }
    if (link !== this.#link) return;
    this.#expireCalls();
    // Subscriptions go first, so that they hear what was published while waiting.
    for (const subscription of this.#subscriptions) subscription.open();
    for (const call of this.#calls.values()) this.#send(call);
    this.#setState("connected");
  }

  /**
   * @param {Link | undefined} link
   * @param {HubbubError} cause
   */
  #lose(link, cause) {
    if (!link || link !== this.#link) return;
    link.close();
    this.#link = undefined;
    if (cause.code === "unauthorized" && !this.#token.discard()) {
      this.close(cause);
      return this.onError(cause);
    }
    if (cause.code === "too_large") this.#refuseLargestCall(cause);
    for (const [ref, call] of this.#calls) if (call.once && call.sent) this.#giveUp(ref, cause);
    this.#listeners.clear();
    for (const subscription of this.#subscriptions) subscription.interrupt();

    // Only a link that lasted resets the backoff. Jitter spreads out a crowd that was cut off at once.
    this.#failures = link.uptimeMs > MAX_BACKOFF_MS ? 0 : this.#failures + 1;
    const ceilingMs = Math.min(MAX_BACKOFF_MS, 500 * 1.5 ** this.#failures);
    this.#retry = setTimeout(() => this.#dial(), ceilingMs * (0.1 + 0.9 * Math.random()));
    this.#setState("reconnecting", cause);
  }

  /**
   * @param {Frame} frame
   * @param {number} chars
   */
  #receive(frame, chars) {
    if (frame.op === "error" && (frame.code === "unavailable" || frame.code === "outcome_unknown")) {
      // Sending everything again on a new link keeps the order, which retrying one op would not.
      return this.#lose(this.#link, toError(frame));
    }
    this.#listeners.get(frame.sub ?? frame.ref)?.receive(frame, chars);
    const answer = this.#takeCall(frame.ref)?.answer;
    if (frame.op === "ok") answer?.resolve(frame);
    else answer?.reject(toError(frame));
  }

  #tick() {
    this.#expireCalls();
    this.#link?.checkAlive();
    if (this.state === "connected" && this.#token.isDue && !this.#refreshing) this.#refreshToken();
  }

  /** The network or the user is back: waiting out the backoff would be felt. */
  #hurry() {
    if (this.#retry === undefined) return this.#tick();
    clearTimeout(this.#retry);
    this.#dial();
  }

  async #refreshToken() {
    this.#refreshing = true;
    try {
      this.#token.accepted(await this.call({ op: "auth", token: await this.#token.get() }));
    } catch (error) {
      this.#token.postpone();
      if (this.state !== "closed") this.onError(error);
    }
    this.#refreshing = false;
  }

  /** @param {Call} call */
  #send(call) {
    call.sent = true;
    this.#link?.send(call.text);
  }

  #expireCalls() {
    const now = Date.now();
    for (const [ref, call] of this.#calls) {
      if (call.deadline <= now) this.#giveUp(ref, new HubbubError("timeout", "the hub did not answer in time"));
    }
  }

  /** @param {HubbubError} cause The hub hung up on a frame. Sent again, it would end every link. */
  #refuseLargestCall(cause) {
    let [largest, chars] = [0, 0];
    for (const [ref, { sent, text }] of this.#calls) if (sent && text.length > chars) [largest, chars] = [ref, text.length];
    this.#takeCall(largest)?.answer.reject(cause);
  }

  /**
   * @param {number} ref
   * @param {HubbubError} cause
   */
  #giveUp(ref, cause) {
    const call = this.#takeCall(ref);
    call?.answer.reject(call.sent ? new HubbubError("outcome_unknown", `${cause.message}; the call may have taken effect`) : cause);
  }

  /** @param {number} ref */
  #takeCall(ref) {
    const call = this.#calls.get(ref);
    this.#calls.delete(ref);
    this.#callChars -= call?.text.length ?? 0;
    return call;
  }

  /**
   * @param {State} state
   * @param {HubbubError} [cause]
   */
  #setState(state, cause) {
    if (state === this.state && !cause) return;
    this.state = state;
    this.#options.onState?.(state, cause);
  }
}

/** The credential, and when to fetch another. */
class Token {
  #source;
  /** @type {Promise<string> | undefined} */
  #value;
  #dueAt = 0;

  /** @param {ConnectOptions["token"]} source */
  constructor(source) {
    this.#source = source;
  }

  get isDue() {
    return typeof this.#source === "function" && Date.now() >= this.#dueAt;
  }

  async get() {
    const source = this.#source;
    if (typeof source !== "function") return source;
    if (this.isDue) {
      this.#dueAt = Date.now() + HANDSHAKE_MS; // shared by all who ask, until the hub says how long it lasts
      this.#value = (async () => source())();
      this.#value.catch(() => this.discard());
    }
    return this.#value;
  }

  /** @param {Frame} answer The hub's, to `auth`. Both times are by its clock, so ours may be wrong. */
  accepted({ expires, time }) {
    const leftMs = expires ? Date.parse(expires) - Date.parse(time) : Infinity;
    this.#dueAt = Date.now() + Math.max(leftMs / 2, leftMs - 120_000);
  }

  postpone() {
    this.#dueAt = Date.now() + 2000;
  }

  /** Forgets the token, and reports whether another can be had. */
  discard() {
    this.#dueAt = 0;
    return typeof this.#source === "function";
  }
}

/** One socket, from its handshake until it closes or falls silent. */
class Link {
  #heartbeatMs;
  #events;
  /** @type {WebSocket | undefined} */
  #socket;
  #welcome = deferred();
  #closed = false;
  #upSince = Infinity;
  #heardAt = Date.now();
  /** When to give up, unless something arrives. */
  #deadline = Date.now() + HANDSHAKE_MS;
  #unsentBytes = 0;

  /**
   * @param {number} heartbeatMs
   * @param {{onFrame: (frame: Frame, chars: number) => void, onLost: (cause: HubbubError) => void}} events
   */
  constructor(heartbeatMs, events) {
    this.#heartbeatMs = heartbeatMs;
    this.#events = events;
    this.#welcome.promise.catch(() => {}); // it may be closed before anyone waits
  }

  get uptimeMs() {
    return Date.now() - this.#upSince;
  }

  /**
   * @param {() => WebSocket} dial
   * @param {string} [token]
   * @returns {Promise<Frame>} The hub's answer to the token.
   */
  open(dial, token) {
    if (this.#closed) return this.#welcome.promise;
    const socket = (this.#socket = dial());
    socket.onopen = () => socket.send(JSON.stringify({ op: "auth", ref: 0, token }));
    socket.onmessage = ({ data }) => this.#receive(data);
    socket.onclose = ({ code }) => {
      if (code === CLOSE_TOO_LARGE) this.#fail("too_large", "the hub takes no frame this large");
      else this.#fail("unavailable", `the connection closed with code ${code}`);
    };
    // Some implementations send no close event after a failed handshake.
    socket.onerror = () => this.#upSince === Infinity && this.#fail("unavailable", `cannot reach ${socket.url}`);
    return this.#welcome.promise;
  }

  /** @param {string} text */
  send(text) {
    if (this.#socket?.readyState === 1) this.#socket.send(text);
  }

  checkAlive() {
    const unsentBytes = this.#socket?.bufferedAmount ?? 0;
    if (unsentBytes < this.#unsentBytes && unsentBytes > 0) this.#heard(); // a ping would wait behind this upload
    this.#unsentBytes = unsentBytes;
    const now = Date.now();
    if (now >= this.#deadline) {
      this.#fail("unavailable", "the hub has fallen silent");
    } else if (this.#deadline === Infinity && now - this.#heardAt >= this.#heartbeatMs) {
      this.#deadline = now + this.#heartbeatMs;
      this.send(`{"op":"ping","ref":0}`);
    }
  }

  close() {
    if (this.#closed) return;
    this.#closed = true;
    this.#welcome.reject(new HubbubError("closed", "the connection was closed"));
    this.#socket?.close(1000);
  }

  /** @param {string} text */
  #receive(text) {
    if (this.#closed) return;
    this.#heard();
    const frame = JSON.parse(text);
    if (frame.op === "error" && !frame.ref && frame.sub === undefined) {
      this.#fail(frame.code, frame.detail); // about the connection as a whole
    } else if (this.#upSince === Infinity) {
      this.#upSince = Date.now();
      this.#welcome.resolve(frame);
    } else {
      this.#events.onFrame(frame, text.length);
    }
  }

  #heard() {
    this.#heardAt = Date.now();
    this.#deadline = Infinity;
  }

  /**
   * @param {string} code
   * @param {string} detail
   */
  #fail(code, detail) {
    if (!this.#closed) this.#events.onLost(new HubbubError(code, detail));
  }
}

/**
 * @param {string} topic
 * @param {unknown} body
 * @param {PublishOptions} options
 * @returns {Frame}
 */
function toEnvelope(topic, body, { contentType, replyTo, correlationId, ttl, delay, ...rest }) {
  if (body instanceof Blob) throw new TypeError("read the Blob first: await blob.arrayBuffer()");
  if (body !== undefined && typeof body !== "string" && !isBinary(body)) {
    body = JSON.stringify(body);
    contentType ??= "application/json";
  }
  return {
    ...rest, // the hub names a misspelled option
    topic,
    ...textOrBytes("body", body),
    ...textOrBytes("correlation_id", correlationId),
    content_type: contentType,
    reply_to: replyTo,
    ttl: toDuration(ttl),
    delay: toDuration(delay),
  };
}

/**
 * @param {string} field
 * @param {unknown} value
 */
function textOrBytes(field, value) {
  if (!isBinary(value)) return { [field]: value };
  const bytes = value instanceof ArrayBuffer ? new Uint8Array(value) : new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return { [`${field}_base64`]: toBase64(bytes) };
}

/**
 * @param {unknown} value
 * @returns {value is ArrayBuffer | ArrayBufferView}
 */
function isBinary(value) {
  return value instanceof ArrayBuffer || ArrayBuffer.isView(value);
}

/** @param {Uint8Array} bytes */
function toBase64(bytes) {
  const step = 8192; // a call takes only so many arguments
  let binary = "";
  for (let i = 0; i < bytes.length; i += step) binary += String.fromCharCode(...bytes.subarray(i, i + step));
  return btoa(binary);
}

/** @param {string} base64 */
function fromBase64(base64) {
  return Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
}

/** @param {Duration} [duration] */
function toDuration(duration) {
  return typeof duration === "number" ? `${Math.ceil(duration)}ms` : duration;
}

/** @type {Record<string, number>} */
const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** @param {Duration} duration */
function toMilliseconds(duration) {
  if (typeof duration === "number") return duration;
  const parts = [...duration.matchAll(/(\d+(?:\.\d+)?)(ms|[smhd])/g)];
  if (parts.length === 0 || parts.map(([part]) => part).join("") !== duration) {
    throw new TypeError(`"${duration}" is not a duration: give milliseconds, or text such as "30s"`);
  }
  return parts.reduce((sum, [, count, unit]) => sum + Number(count) * UNIT_MS[unit], 0);
}

/** @param {string | URL} url Of the hub or of its WebSocket, perhaps under a proxy's path. */
function toBaseURL(url) {
  const base = new URL(String(url).replace(/^ws/, "http"), globalThis.location?.href);
  if (!base.protocol.startsWith("http")) throw new TypeError('give the hub\'s address, as in connect("http://127.0.0.1:8080")');
  base.pathname = base.pathname.replace(/(\/v1\/ws)?\/?$/, "/");
  return base;
}

/** @param {Frame} problem */
function toError({ code, detail }) {
  return new HubbubError(code, detail);
}

/** @param {Message} message */
function receiptOf({ receipt }) {
  if (!receipt) throw new HubbubError("bad_receipt", "only a message from consume() can be settled");
  return receipt;
}

/** @typedef {{promise: Promise<any>, resolve: (value?: any) => void, reject: (error: unknown) => void}} Deferred */

/** @returns {Deferred} */
function deferred() {
  const result = /** @type {Deferred} */ ({});
  result.promise = new Promise((resolve, reject) => Object.assign(result, { resolve, reject }));
  return result;
}
