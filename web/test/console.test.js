// The console, as an operator uses it in a real browser.

import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { test } from "node:test";
import { connect } from "../hubbub.js";
import { ADMIN_TOKEN, SECURED, listen, openTab, signToken, startHub, until } from "./harness.js";

/** @typedef {import("./harness.js").Test} Test */
/** @typedef {import("playwright-core").Page} Page */
/** @typedef {Awaited<ReturnType<typeof startHub>>} Hub */

const HOSTILE = `<img src=x onerror=alert(1)>"'&amp;<script>?a=%2F`;
const encode = encodeURIComponent;

/**
 * @param {Pick<Page, "getByRole">} scope
 * @param {string} name
 */
const press = (scope, name) => scope.getByRole("button", { name, exact: true }).first().click();

/**
 * @param {Page} page
 * @param {string} text
 */
const sees = (page, text) => page.getByText(text).first().waitFor();

/**
 * Fills in the open dialog by its labels, and submits it.
 * @param {Page} page
 * @param {string} verb
 * @param {Record<string, string>} values
 */
async function submit(page, verb, values = {}) {
  const dialog = page.getByRole("dialog");
  for (const [name, value] of Object.entries(values)) await dialog.getByLabel(name, { exact: true }).fill(value);
  await press(dialog, verb);
}

/**
 * Takes a queue's next message, and fails it.
 * @param {Hub} hub
 * @param {string} queue
 * @param {"release" | "reject"} verb
 * @param {string} description
 */
async function fail(hub, queue, verb, description) {
  const { messages } = await hub.api("POST", `/v1/queues/${queue}/receive`);
  await hub.api("POST", `/v1/${verb}`, { receipts: [messages[0].receipt], description });
}

/**
 * Connects an MQTT 3.1.1 client that keeps its session.
 * @param {Test} t
 * @param {Hub} hub
 * @param {string} clientId
 */
async function connectDevice(t, hub, clientId) {
  const socket = new WebSocket(`${hub.url.replace("http", "ws")}/mqtt`, "mqtt");
  t.after(() => socket.close());
  await once(socket, "open");
  const id = Buffer.from(clientId);
  socket.send(Buffer.from([0x10, 12 + id.length, 0, 4, ...Buffer.from("MQTT"), 4, 0, 0, 0, 0, id.length, ...id]));
  await once(socket, "message");
  return socket;
}

test("an operator signs in, finds the stuck queue, reads the failing message and redrives it", async (t) => {
  const hub = await startHub(t, ...SECURED);
  const billing = () => hub.api("GET", "/v1/queues/billing");
  await hub.api("PUT", "/v1/queues/billing", { topics: ["orders/#"], max_attempts: 1 });
  for (const id of ["o1", "o2"]) {
    await hub.api("POST", `/v1/topics/orders/new?id=${id}`, `{"account":12345678901234567890}`);
    await fail(hub, "billing", "release", `${id} was declined`);
  }

  const page = await openTab(t, hub.url);
  for (const [token, answer] of [[signToken({ sub: "ann" }), "not an admin's"], [ADMIN_TOKEN, "Needs attention"]]) {
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
    await sees(page, answer);
  }
  await page.getByRole("link", { name: "billing has 2 dead messages" }).click();
  await page.getByRole("button", { name: "o2 was declined" }).click();
  await sees(page, `"account": 12345678901234567890`);
  await press(page.getByRole("listitem").filter({ hasText: "o2 was declined" }), "Redrive");
  await sees(page, "Redrove 1 message.");
  assert.equal((await hub.api("GET", "/v1/queues/billing/messages")).messages[0].id, "o2");

  await page.reload();
  await press(page, "Purge");
  await submit(page, "Cancel");
  assert.equal((await billing()).dead, 1, "nothing is destroyed without confirmation");
  await press(page, "Purge");
  await submit(page, "Purge");
  await sees(page, "No dead messages");
  assert.equal((await billing()).ready, 1);

  await page.goto(`${hub.url}/#/topics?filter=$queue/billing`);
  await sees(page, "would take its messages");

  await page.keyboard.press("/");
  await page.keyboard.type("o2\n");
  await page.getByRole("row", { name: "billing ready" }).waitFor();
  await press(page, "Sign out");
  await page.getByLabel("Token").waitFor();
});

test("a bridge that is connected and held up says why, and for how long", async (t) => {
  const [site, cloud] = [await startHub(t), await startHub(t)];
  await cloud.api("PUT", "/v1/queues/small", { topics: ["up"], max_messages: 1 });
  await site.api("PUT", "/v1/bridges/cloud", { url: cloud.url, out: ["up"] });
  await site.api("POST", "/v1/commit", { publish: [{ topic: "up" }, { topic: "up" }] });
  const page = await openTab(t, site.url);
  await page.getByRole("link", { name: "Bridges" }).click();
  const row = page.getByRole("row").filter({ hasText: /connected.*holds its limit/ });
  await row.getByRole("cell", { name: /^[\d.]+ m?s$/ }).waitFor();
  await site.api("POST", "/v1/queues/bridge:cloud/pause");
  await row.getByText("paused").waitFor();
});

test("a newcomer sees a first message arrive, and makes a webhook, a channel, a bridge and a key", async (t) => {
  const hub = await startHub(t);
  const page = await openTab(t, hub.url);
  await sees(page, `curl -d 21.5 ${hub.url}/v1/topics/site/7/temp`);
  await press(page, "Publish a message");
  await submit(page, "Publish", { Topic: "a b/1", Body: "first!", Headers: "region: eu" });
  await page.getByRole("button", { name: "a b/1 first!" }).click();
  await sees(page, "region: eu");
  await press(page, "Hex");
  await sees(page, "66 69 72 73 74 21");

  await page.getByRole("link", { name: "Webhooks" }).click();
  await press(page, "New webhook");
  await submit(page, "Create", { Name: "jobs", URL: `${hub.url}/healthz?key=sesame`, Topics: "x/#\ny", Lease: "soon" });
  await page.getByRole("dialog").getByText("must be a duration").waitFor();
  await submit(page, "Create", { Lease: "1m" });
  await sees(page, "whsec_");
  await submit(page, "Done");
  await press(page, "Pause");
  await press(page, "Edit");
  assert.equal(await page.getByLabel("URL", { exact: true }).inputValue(), "", "a redacted URL is not offered for saving");
  await submit(page, "Save", { URL: `${hub.url}/healthz`, Attempts: "4" });
  await page.getByRole("dialog").waitFor({ state: "detached" });
  const { topics, lease, max_attempts: attempts, paused } = await hub.api("GET", "/v1/queues/jobs");
  assert.deepEqual([topics, lease, attempts, paused], [["x/#", "y"], "1m", 4, true]);

  await page.getByRole("link", { name: "Channels" }).click();
  await press(page, "New channel");
  await submit(page, "Create", { Name: "orders", Topics: "orders/#", "JSON Schema": `{"type": "object"}` });
  await sees(page, "Saved orders.");
  await assert.rejects(hub.api("POST", "/v1/topics/orders/1", "7"), /invalid_message/);

  const far = await startHub(t);
  await page.getByRole("link", { name: "Bridges" }).click();
  await press(page, "New bridge");
  await submit(page, "Create", { Name: "cloud", URL: far.url, "Topics to send": "up/#" });
  await page.getByRole("row", { name: /cloud.*connected/ }).waitFor();
  await far.stop();
  await page.getByRole("row", { name: /cloud.*down/ }).waitFor();

  await page.getByRole("link", { name: "Keys" }).click();
  await press(page, "New key");
  await submit(page, "Create", { Name: "root" });
  await submit(page, "Done");
  await page.getByRole("row", { name: "root key admin" }).waitFor();
  await assert.rejects(hub.api("GET", "/v1/queues"), /unauthorized/);
});

test("a queue lists its consumers, and no other client", async (t) => {
  const hub = await startHub(t);
  await hub.api("PUT", "/v1/queues/jobs", {});
  await connectDevice(t, hub, "bystander");
  const device = await connectDevice(t, hub, "worker");
  const filter = Buffer.from("$queue/jobs");
  device.send(Buffer.from([0x82, 5 + filter.length, 0, 1, 0, filter.length, ...filter, 1]));
  const client = connect(hub.url);
  t.after(() => client.close());
  client.consume("jobs", () => {});

  const page = await openTab(t, `${hub.url}/#/queues/jobs`);
  await page.getByRole("link", { name: "Consumers 2" }).click();
  await page.getByRole("row", { name: "worker MQTT" }).waitFor();
  await page.getByRole("row", { name: "WebSocket" }).waitFor();
  assert.equal(await page.getByText("bystander").count(), 0);
});

test("strangers' text stays text in every field", async (t) => {
  const hub = await startHub(t);
  const endpoint = http.createServer((_, response) => response.writeHead(500).end(`response ${HOSTILE}`));
  t.after(() => endpoint.close().closeAllConnections());
  await hub.api("PUT", "/v1/queues/hook", { topics: ["#"], webhook: { url: `http://127.0.0.1:${await listen(endpoint)}/` } });
  await hub.api("PUT", "/v1/queues/jobs", { topics: [`topic ${HOSTILE}`], where: `topic != ${JSON.stringify(`where ${HOSTILE}`)}` });
  await hub.api("PUT", "/v1/channels/c", { topic: `filter ${HOSTILE}`, owner: `owner ${HOSTILE}`, description: `about ${HOSTILE}` });
  const fields = ["topic", "id", "key", "content_type", "reply_to", "correlation_id", "body"];
  const message = Object.fromEntries(fields.map((name) => [name, `${name} ${HOSTILE}`]));
  await hub.api("POST", "/v1/commit", { publish: [{ ...message, retain: true, headers: { [`name ${HOSTILE}`]: `value ${HOSTILE}` } }] });
  await fail(hub, "jobs", "reject", `description ${HOSTILE}`);
  const far = http.createServer((_, response) => response.writeHead(403).end(JSON.stringify({ code: "forbidden", detail: `refusal ${HOSTILE}` })));
  t.after(() => far.close().closeAllConnections());
  await hub.api("PUT", "/v1/bridges/cloud", { url: `http://127.0.0.1:${await listen(far)}`, out: [`out ${HOSTILE}`], in: [`in ${HOSTILE}`] });
  const device = await connectDevice(t, hub, `client ${HOSTILE}`);

  const page = await openTab(t, hub.url);
  /**
   * @param {string} address
   * @param {string[]} names
   */
  async function shows(address, ...names) {
    await page.goto(`${hub.url}/#/${address}`);
    for (const name of names) await sees(page, `${name} ${HOSTILE}`);
    assert.equal(await page.locator("main :is(img, script)").count(), 0, address);
  }
  await shows("topics", "topic", "body");
  await shows(`topics?filter=${encode(message.topic)}`, "topic", "body");
  await shows("queues", "topic");
  await shows("queues/jobs?tab=invalid", "topic", "description");
  await sees(page, "where <img");
  await shows("queues/hook?tab=attempts", "topic", "response");
  await shows(`find?id=${encode(message.id)}`, ...fields, "name", "value", "description");
  await shows(`queues/${encode(`name ${HOSTILE}`)}`, "name");
  await shows("channels", "filter", "owner", "about");
  await shows("bridges", "out", "in", "refusal");
  await shows("clients", "client");
  await shows(`clients?tab=sessions&search=${encode(HOSTILE)}`, "client");
  await press(page, "Disconnect");
  await sees(page, `Disconnect client ${HOSTILE}?`);
  await Promise.all([once(device, "close"), submit(page, "Disconnect")]);

  await assert.rejects(page.evaluate((text) => (document.body.innerHTML = text), HOSTILE), /TrustedHTML/, "the policy is a second line of defence");

  const { secret } = await hub.api("PUT", "/v1/keys/root", { admin: true, deny_publish: [`grant ${HOSTILE}`] });
  await page.getByLabel("Token").fill(secret);
  await press(page, "Sign in");
  await shows("keys", "grant");
});

test("a flood over many topics leaves the page small, and its tail live", async (t) => {
  const hub = await startHub(t);
  const page = await openTab(t, `${hub.url}/#/topics?filter=${encode("fleet/#")}`);
  await hub.api("POST", "/v1/topics/fleet/0", "before");
  await sees(page, "before");
  const sampling = sees(page, "too fast");
  for (let batch = 0; batch < 100; batch++) {
    await hub.api("POST", "/v1/commit", { publish: Array.from({ length: 1000 }, (_, i) => ({ topic: `fleet/${batch * 1000 + i}`, body: "x" })) });
  }
  await sampling;
  await sees(page, "and 99,900 more");
  assert.ok((await page.locator("*").count()) < 2000);
  await page.getByLabel("Search fleet/").fill("54321");
  await page.getByRole("link", { name: "54321" }).waitFor();
  await until("the tail to be live again", async () => (await hub.api("POST", "/v1/topics/fleet/0", "calm again"), page.getByText("calm again").count()));
});
