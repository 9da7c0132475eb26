// hubbub.js, EventSource and the manual's chat page, in a real browser.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import net from "node:net";
import { test } from "node:test";
import { SECURED, listen, openTab, servePage, signToken, startHub, until } from "./harness.js";

/** @typedef {import("./harness.js").Test} Test */

/**
 * Opens a tab that has imported the hub's own hubbub.js and subscribed to chat/#.
 * @param {Test} t
 * @param {string} url
 * @param {{compress?: boolean, token?: () => string}} [options]
 */
async function openClient(t, url, { compress, token } = {}) {
  const page = await openTab(t, await servePage(t));
  if (token) await page.exposeFunction("fetchToken", token);
  const client = await page.evaluateHandle(
    async (given) => {
      /** @type {typeof import("../hubbub.js")} */
      const { connect } = await import(`${given.url}/hubbub.js`);
      const log = { texts: /** @type {string[]} */ ([]), states: /** @type {string[]} */ ([]), errors: /** @type {string[]} */ ([]) };
      const hub = connect(undefined, {
        compress: given.compress,
        token: Reflect.get(window, "fetchToken"),
        onState: (state) => log.states.push(state),
        onError: (error) => log.errors.push(String(error)),
      });
      await hub.subscribe("chat/#", (message) => log.texts.push(message.text)).ready;
      return { hub, log };
    },
    { url, compress },
  );
  const log = () => client.evaluate((tab) => tab.log);
  /** @param {string} text */
  const heard = (text) => until(`"${text.slice(0, 20)}"`, () => client.evaluate((tab, wanted) => tab.log.texts.includes(wanted), text));
  return { page, client, log, heard };
}

test("two tabs chat on the manual's page, and a third joins late", async (t) => {
  const hub = await startHub(t);
  const manual = await readFile(new URL("../../docs/browsers.md", import.meta.url), "utf8");
  const html = /```html\n(<!doctype html>.*?)```/s.exec(manual)?.[1] ?? assert.fail("the manual has no page");
  const site = await servePage(t, html.replaceAll("http://127.0.0.1:8080", hub.url));
  const [ann, bob] = [await openTab(t, `${site}?name=ann`), await openTab(t, `${site}?name=bob`)];
  await ann.getByText("ann, bob").waitFor();

  await ann.getByRole("textbox").fill("<b>hello</b>");
  await ann.keyboard.press("Enter");
  await bob.getByText("ann: <b>hello</b>").waitFor();
  await bob.getByRole("textbox").fill("привет");
  await bob.keyboard.press("Enter");
  await ann.getByText("bob: привет").waitFor();

  await hub.api("POST", "/v1/topics/chat/lobby", "not JSON");

  for (const tab of [ann, bob, await openTab(t, `${site}?name=cat`)]) {
    await tab.getByText("ann, bob, cat").waitFor();
    await tab.getByText("someone: not JSON").waitFor();
    assert.deepEqual(await tab.getByRole("listitem").allTextContents(), ["ann: <b>hello</b>", "bob: привет", "someone: not JSON"]);
  }
});

test("both tabs end with every message once, though the hub is killed mid-stream", async (t) => {
  const hub = await startHub(t);
  const tabs = { ann: await openClient(t, hub.url), bob: await openClient(t, hub.url) };
  const talkers = await Promise.all(
    Object.entries(tabs).map(([name, { client }]) =>
      client.evaluateHandle((tab, who) => {
        /** @type {Promise<unknown>[]} */
        const said = [];
        const timer = setInterval(() => said.push(tab.hub.publish(`chat/${who}`, `${who} ${said.length}`)), 4);
        return { stop: async () => (clearInterval(timer), (await Promise.all(said)).length) };
      }, name),
    ),
  );
  for (const signal of /** @type {const} */ (["SIGKILL", "SIGTERM", "SIGKILL"])) {
    const before = (await tabs.ann.log()).texts.length;
    await until("more talk", async () => (await tabs.ann.log()).texts.length > before + 100);
    await hub.stop(signal);
    await hub.start();
  }
  const counts = await Promise.all(talkers.map((talker) => talker.evaluate(({ stop }) => stop())));
  await hub.api("POST", "/v1/topics/chat/end", "end");

  for (const tab of Object.values(tabs)) {
    await tab.heard("end");
    const { texts, errors, states } = await tab.log();
    Object.keys(tabs).forEach((name, i) => {
      const all = Array.from({ length: counts[i] }, (_, n) => `${name} ${n}`);
      assert.deepEqual(texts.filter((text) => text.startsWith(name)), all);
    });
    assert.deepEqual(errors, []);
    assert.ok(states.includes("reconnecting"));
  }
});

test("a token is refreshed before it expires, on the same connection", async (t) => {
  const hub = await startHub(t, ...SECURED);
  let fetched = 0;
  const tab = await openClient(t, hub.url, { token: () => signToken({ sub: "ann", subscribe: ["chat/#"] }, ++fetched === 1 ? 8 : 3600) });
  const firstExpiry = Date.now() + 9000;
  const sent = [];
  while (Date.now() < firstExpiry + 1000) {
    sent.push(String(sent.length));
    await hub.api("POST", "/v1/topics/chat/1", sent[sent.length - 1]);
    await tab.heard(sent[sent.length - 1]);
  }
  assert.deepEqual(await tab.log(), { texts: sent, states: ["connected"], errors: [] });
  assert.equal(fetched, 2);
});

test("a tab that slept through its token's expiry fetches another, and misses nothing", async (t) => {
  const hub = await startHub(t, ...SECURED);
  let life = 5;
  const tab = await openClient(t, hub.url, { token: () => signToken({ sub: "ann", subscribe: ["chat/#"] }, life) });
  const debug = await tab.page.context().newCDPSession(tab.page);
  await debug.send("Debugger.enable");
  await debug.send("Debugger.pause");
  await until("the hub to hang up", async () => {
    const { clients } = await hub.api("GET", "/v1/clients");
    return !clients.some((/** @type {{name: string}} */ client) => client.name === "ann");
  });
  await hub.api("POST", "/v1/topics/chat/1", "while asleep");
  life = 3600;
  await debug.send("Debugger.resume");

  await tab.heard("while asleep");
  assert.deepEqual(await tab.log(), { texts: ["while asleep"], states: ["connected", "reconnecting", "connected"], errors: [] });
});

test("a plain EventSource resumes across a crash", async (t) => {
  const hub = await startHub(t);
  const page = await openTab(t, await servePage(t));
  const bodies = await page.evaluateHandle(async (url) => {
    /** @type {string[]} */
    const seen = [];
    const source = new EventSource(`${url}/v1/topics/chat/%23`);
    source.onmessage = (event) => seen.push(JSON.parse(event.data).body);
    await new Promise((resolve) => source.addEventListener("position", resolve));
    return seen;
  }, hub.url);
  await hub.api("POST", "/v1/topics/chat/1", "before");
  await until("the first message", async () => (await bodies.jsonValue()).length > 0);

  await page.context().setOffline(true);
  await hub.stop("SIGKILL");
  await hub.start();
  await hub.api("POST", "/v1/topics/chat/2", "while away");
  await page.context().setOffline(false);
  await until("the missed message", async () => (await bodies.jsonValue()).length > 1);
  await hub.api("POST", "/v1/topics/chat/3", "after");
  await until("the last message", async () => (await bodies.jsonValue()).includes("after"));
  assert.deepEqual(await bodies.jsonValue(), ["before", "while away", "after"]);
});

test("a plain EventSource that is cut off among the retained values hears of it, and gets them all", async (t) => {
  const hub = await startHub(t);
  for (const body of ["first", "second"]) await hub.api("POST", `/v1/topics/lamp/${body}?retain`, body);
  let cuts = 0;
  const relay = net.createServer((client) => {
    const far = net.connect(Number(new URL(hub.url).port), "127.0.0.1");
    client.on("error", () => far.destroy()).pipe(far);
    far.on("error", () => client.destroy()).on("data", (chunk) => {
      const at = cuts ? -1 : chunk.indexOf("lamp/second");
      if (at < 0) return void client.write(chunk);
      cuts++;
      client.end(chunk.subarray(0, at));
      far.destroy();
    });
  });
  t.after(() => void relay.close());
  const page = await openTab(t, await servePage(t));
  const events = await page.evaluateHandle((port) => {
    /** @type {string[]} */
    const seen = [];
    const source = new EventSource(`http://127.0.0.1:${port}/v1/topics/lamp/+`);
    source.onmessage = (event) => seen.push(JSON.parse(event.data).body);
    source.addEventListener("gap", () => seen.push("gap"));
    return seen;
  }, await listen(relay));
  await until("the last value", async () => (await events.jsonValue()).includes("second"));
  assert.deepEqual(await events.jsonValue(), ["first", "gap", "first", "second"]);
});

test("the browser inflates what the hub compresses", async (t) => {
  const hub = await startHub(t);
  const tab = await openClient(t, hub.url, { compress: true });
  const texts = ["short", "ünïcödé ".repeat(100), "long ".repeat(200_000)];
  await tab.client.evaluate((client, all) => Promise.all(all.map((text) => client.hub.publish("chat/1", text))), texts);
  await tab.heard(texts[2]);
  assert.deepEqual(await tab.log(), { texts, states: ["connected"], errors: [] });
});

test("a frame that is too large fails alone", async (t) => {
  const hub = await startHub(t);
  const tab = await openClient(t, hub.url);
  const outcomes = await tab.client.evaluate((client) =>
    Promise.all(["before", "x".repeat(9 << 20), "after"].map((text) => client.hub.publish("chat/1", text).then(() => "ok", (error) => error.code))),
  );
  assert.deepEqual(outcomes, ["ok", "too_large", "ok"]);
  await tab.heard("after");
  assert.deepEqual((await tab.log()).texts, ["before", "after"]);
});
