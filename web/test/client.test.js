// Each promise of hubbub.js, in Node against the real binary.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../hubbub.js";
import { SECURED, signToken, startHub, startRelay, until } from "./harness.js";

/** @typedef {import("../hubbub.js").Message} Message */

/**
 * Connects for the length of a test, and keeps what the client reports.
 * @param {import("./harness.js").Test} t
 * @param {string} url
 * @param {import("../hubbub.js").ConnectOptions} [options]
 */
function join(t, url, options) {
  /** @type {any[]} */
  const errors = [];
  const client = connect(url, { onError: (error) => errors.push(error), ...options });
  t.after(() => client.close());
  return Object.assign(client, { errors });
}

/**
 * @param {AsyncIterable<Message>} subscription
 * @param {number} count
 */
async function take(subscription, count) {
  const messages = [];
  for await (const message of subscription) if (messages.push(message) === count) break;
  return messages;
}

/** @param {Message[]} messages */
const texts = (messages) => messages.map((message) => message.text);

/** @param {number} count */
const numbers = (count) => Array.from({ length: count }, (_, n) => String(n));

test("text, JSON, bytes and headers arrive as they were sent", async (t) => {
  const client = join(t, (await startHub(t)).url);
  const subscription = client.subscribe(["a/#", "b"]);
  const bytes = Uint8Array.from({ length: 70_000 }, (_, n) => n);
  const headers = { one: "1", many: ["x", "y"] };
  const published = await client.publish("a/é x", "héllo", { headers, key: "k" });
  await Promise.all([client.publish("b", { n: [1] }), client.publish("b", bytes.subarray(200)), client.publish("b")]);

  const [text, json, binary, empty] = await take(subscription, 4);
  assert.deepEqual([text.topic, text.text, text.headers, text.key], ["a/é x", "héllo", headers, "k"]);
  assert.deepEqual([text.id, text.cursor], [published.id, published.cursor]);
  assert.deepEqual([json.json, json.contentType], [{ n: [1] }, "application/json"]);
  assert.deepEqual(binary.bytes, bytes.subarray(200));
  assert.deepEqual([empty.text, empty.bytes.length], ["", 0]);
});

test("a refusal has a code, and ends nothing else", async (t) => {
  const client = join(t, (await startHub(t)).url);
  await assert.rejects(client.publish("a/#", "x"), { code: "bad_topic" });
  await assert.rejects(client.subscribe("a/#/b").ready, { code: "bad_topic" });
  await assert.rejects(take(client.consume("nowhere"), 1), { code: "unknown_queue" });
  await assert.rejects(client.request("nobody", "", { timeout: 50 }), { code: "timeout" });
  assert.ok((await client.publish("a", "x")).cursor);
  client.close();
  await assert.rejects(client.publish("a", "x"), { code: "closed" });
});

test("a dead link is noticed, and what was not confirmed is stored once", async (t) => {
  const relay = await startRelay(t, (await startHub(t)).url);
  const client = join(t, relay.url, { heartbeat: 1000 });
  const subscription = client.subscribe("a");
  await client.publish("a", "before");
  relay.deafen();
  const request = assert.rejects(client.request("b", "", { timeout: "1m" }), { code: "outcome_unknown" });
  assert.equal((await client.publish("a", "unconfirmed")).duplicate, true);
  await client.publish("a", "after");
  assert.deepEqual(texts(await take(subscription, 3)), ["before", "unconfirmed", "after"]);
  await request;
});

test("a publish that cannot be sent gives up in time", async (t) => {
  const hub = await startHub(t);
  await hub.stop();
  await assert.rejects(join(t, hub.url, { timeout: 200 }).publish("a", "x"), { code: "timeout" });
});

test("a reader that stalls leaves its backlog in the hub, and then gets all of it", async (t) => {
  const hub = await startHub(t);
  const [reader, writer] = [join(t, hub.url), join(t, hub.url)];
  const subscription = reader.subscribe("a");
  await subscription.ready;
  await Promise.all(numbers(5000).map((n) => writer.publish("a", n)));
  await until("the subscription to pause", async () => {
    const { clients } = await hub.api("GET", "/v1/clients");
    return clients.every((/** @type {{subscriptions?: number}} */ client) => !client.subscriptions);
  });
  assert.deepEqual(texts(await take(subscription, 5000)), numbers(5000));
  assert.deepEqual(reader.errors, []);
});

test("with latestOnly, a slow reader skips to the newest of each topic", async (t) => {
  const client = join(t, (await startHub(t)).url);
  const slow = client.subscribe("dial/+", { latestOnly: true });
  const prompt = client.subscribe("dial/end");
  await Promise.all([...numbers(100).map((n) => client.publish(`dial/${Number(n) % 2}`, n)), client.publish("dial/end", "end")]);
  await take(prompt, 1);
  assert.deepEqual(texts(await take(slow, 3)), ["98", "99", "end"]);
});

test("a subscription's cursor resumes it, past retained values", async (t) => {
  const client = join(t, (await startHub(t)).url);
  await client.publish("a/state", "retained", { retain: true });
  await client.publish("a/1", "too early");
  const first = client.subscribe("a/#");
  await first.ready;
  await Promise.all(["one", "two"].map((text) => client.publish("a/1", text)));
  assert.equal((await take(first, 1))[0].retained, true);
  assert.deepEqual(texts(await take(client.subscribe("a/#", { after: first.cursor }), 2)), ["one", "two"]);
});

test("a link lost among the retained values costs none of them", async (t) => {
  const hub = await startHub(t);
  await Promise.all(numbers(5).map((n) => hub.api("POST", `/v1/topics/a/${n}?retain=true`, n)));
  let cut = false;
  class Flaky extends WebSocket {
    /** @param {string} url */
    constructor(url) {
      super(url);
      this.addEventListener("message", ({ data }) => {
        if (cut || !JSON.parse(data).retain) return;
        cut = true;
        this.onclose?.(/** @type {CloseEvent} */ ({ code: 1006 }));
      });
    }
  }
  let gaps = 0;
  const subscription = join(t, hub.url, { WebSocket: Flaky }).subscribe("a/#", { onGap: () => gaps++ });
  assert.deepEqual(texts(await take(subscription, 5)).sort(), numbers(5));
  assert.equal(gaps, 1);
});

test("a store that was replaced is reported as a gap", async (t) => {
  const hub = await startHub(t);
  const client = join(t, hub.url);
  /** @type {string[]} */
  const seen = [];
  client.subscribe("a", (message) => seen.push(message.text));
  await client.publish("a", "old");
  await until("the message", () => seen.length === 1);
  await hub.stop();
  await hub.wipe();
  await hub.start();
  await client.publish("a", "new");
  await until("the message", () => seen.length === 2);
  assert.deepEqual([seen, client.errors.map((error) => error.code)], [["old", "new"], ["gap"]]);
});

test("the history pages, and a subscription goes on where it ends", async (t) => {
  const client = join(t, (await startHub(t)).url);
  await Promise.all(numbers(5).map((n) => client.publish("a/b c", n)));
  const last = await client.history("a/#", { last: 2, before: null }); // as sessionStorage gives nothing
  assert.deepEqual([texts(last.messages), last.more], [["3", "4"], true]);
  assert.deepEqual(texts((await client.history("a/#", { last: 9, before: last.next })).messages), ["0", "1", "2"]);
  const after = await client.cursor();
  await client.publish("a/1", "5");
  assert.deepEqual(texts(await take(client.subscribe("a/#", { after }), 1)), ["5"]);
  await assert.rejects(client.history("a/#/b"), { code: "bad_topic" });
});

test("reading the history waits for a hub that is down, and gives up with a code", async (t) => {
  const hub = await startHub(t);
  await hub.api("POST", "/v1/topics/a", "kept");
  await hub.stop();
  await assert.rejects(join(t, hub.url, { timeout: 200 }).cursor(), { code: "timeout" });
  const leaving = join(t, hub.url);
  const abandoned = leaving.cursor();
  leaving.close();
  await assert.rejects(abandoned, { code: "closed" });

  const [page] = await Promise.all([join(t, hub.url).history("a"), hub.start()]);
  assert.deepEqual(texts(page.messages), ["kept"]);
});

test("a member whose reader stalls stays present", async (t) => {
  const hub = await startHub(t);
  const relay = await startRelay(t, hub.url);
  const client = join(t, relay.url);
  const subscription = client.subscribe("room", { presence: { name: "ann" } });
  await subscription.ready;
  await Promise.all(numbers(1500).map((n) => client.publish("room", n)));
  await client.publish("elsewhere"); // by now the hub has heard of the pause
  assert.equal((await client.presence("room"))[0]?.connections, 1);

  relay.cut();
  await client.publish("room", "1500");
  await until("the member to be back", async () => (await client.presence("room"))[0]?.connections === 1);
  assert.deepEqual(texts(await take(subscription, 1501)), numbers(1501));
});

test("a request gets its reply", async (t) => {
  const client = join(t, (await startHub(t)).url);
  await client.subscribe("double", (request) => request.reply(request.json * 2)).ready;
  const replies = await Promise.all([1, 2, 3].map((n) => client.request("double", n)));
  assert.deepEqual(replies.map((reply) => reply.json), [2, 4, 6]);
});

test("a handler's message is acknowledged, retried if it throws, and kept while it runs", async (t) => {
  const hub = await startHub(t);
  await hub.api("PUT", "/v1/queues/jobs", { retry: ["10ms"] });
  const client = join(t, hub.url);
  /** @type {string[]} */
  const runs = [];
  /** @param {Message} job */
  async function handle(job) {
    runs.push(`${job.text} ${job.attempt}`);
    if (job.text === "flaky" && job.attempt === 1) throw new Error("try again");
    if (job.text === "slow") await sleep(4000);
    if (job.text === "bad") await job.reject("cannot read it");
  }
  client.consume("jobs", handle, { prefetch: 5, lease: "3s" });
  await Promise.all(["flaky", "slow", "bad"].map((text) => client.publish("$queue/jobs", text)));
  await until("the queue to drain", async () => {
    const { ready, leased, delayed, invalid } = await hub.api("GET", "/v1/queues/jobs");
    return ready + leased + delayed === 0 && invalid === 1;
  });
  assert.deepEqual(runs.sort(), ["bad 1", "flaky 1", "flaky 2", "slow 1"]);
  assert.deepEqual(client.errors.map((error) => error.message), ["try again"]);
});

test("a commit acknowledges and publishes together, or does neither", async (t) => {
  const hub = await startHub(t);
  await hub.api("PUT", "/v1/queues/orders", {});
  const client = join(t, hub.url);
  const paid = client.subscribe("paid");
  await client.publish("$queue/orders", "order");
  for await (const order of client.consume("orders")) {
    const half = [{ topic: "paid", body: "half" }, { topic: "$queue/nowhere" }];
    await assert.rejects(client.commit({ ack: [order], publish: half }), { code: "unknown_queue" });
    assert.equal((await hub.api("GET", "/v1/queues/orders")).leased, 1);
    await client.commit({ ack: [order], publish: [{ topic: "paid", body: "whole" }] });
    break;
  }
  assert.deepEqual(texts(await take(paid, 1)), ["whole"]);
  const { ready, leased } = await hub.api("GET", "/v1/queues/orders");
  assert.equal(ready + leased, 0);
});

test("presence counts identities, not tabs, and follows them out", async (t) => {
  const hub = await startHub(t, ...SECURED);
  /** @param {string} sub */
  const enter = async (sub) => {
    const client = join(t, hub.url, { token: signToken({ sub, subscribe: ["room", "$presence/room"] }) });
    await client.subscribe("room", () => {}, { presence: { info: { likes: sub } } }).ready;
    return client;
  };
  const ann = await enter("ann");
  let names = "";
  ann.watchPresence("room", (members) => (names = members.map(({ name, info }) => `${name}:${info.likes}`).sort().join()));
  const bobs = [await enter("bob"), await enter("bob")];
  await until("bob to join", () => names === "ann:ann,bob:bob");
  await until("both his tabs", async () => (await ann.presence("room")).some((m) => m.name === "bob" && m.connections === 2));
  bobs.forEach((bob) => bob.close());
  await until("bob to leave", () => names === "ann:ann");
});

test("a fixed token that is refused closes the client, and says why", async (t) => {
  const client = join(t, (await startHub(t, ...SECURED)).url, { token: "wrong" });
  await assert.rejects(client.publish("a", "x"), { code: "unauthorized" });
  assert.deepEqual([client.state, client.errors.map((error) => error.code)], ["closed", ["unauthorized"]]);
});

test("a token that cannot be fetched is asked for again", async (t) => {
  let tries = 0;
  const token = async () => (++tries < 3 ? Promise.reject(new Error("offline")) : signToken({ sub: "ann", publish: ["a"] }));
  const client = join(t, (await startHub(t, ...SECURED)).url, { token });
  assert.ok((await client.publish("a", "x")).cursor);
  assert.equal(tries, 3);
});
