// Drives the hub with MQTT.js: node client.js URL LEVEL
import assert from "node:assert/strict";
import { on } from "node:events";
import mqtt from "mqtt";

const url = process.argv[2];
const protocolVersion = /** @type {4 | 5} */ (Number(process.argv[3]));

/** @param {import("mqtt").IClientOptions} options */
async function connect(options = {}) {
  const client = await mqtt.connectAsync(url, { protocolVersion, reconnectPeriod: 0, ...options });
  const messages = on(client, "message");
  /** @returns {Promise<import("mqtt").IPublishPacket>} */
  const next = async () => (await messages.next()).value[2];
  return { client, next };
}

const { client, next } = await connect({ properties: { topicAliasMaximum: 4, requestResponseInformation: true } });
const device = await connect({ will: { topic: "js/will", payload: Buffer.from("gone"), qos: 1 }, autoAssignTopicAlias: true });
await client.subscribeAsync("js/#", { qos: 2 });

// MQTT.js ignores Receive Maximum, which the hub forgives at QoS 1.
for (const [qos, count] of /** @type {const} */ ([[0, 100], [1, 3000], [2, 1000]])) {
  await Promise.all(Array.from({ length: count }, (_, i) => device.client.publishAsync("js/burst", String(i), { qos })));
  for (let i = 0; i < count; i++) {
    const packet = await next();
    assert.deepEqual([String(packet.payload), packet.qos], [String(i), qos]);
  }
}

const large = Buffer.alloc(1 << 20, "\xff\x00", "latin1");
await device.client.publishAsync("js/large", large, { qos: 1 });
assert.ok(large.equals(Buffer.from((await next()).payload)));

if (protocolVersion === 5) {
  const responseTopic = `${client.connackPacket?.properties?.responseInformation}js`;
  await client.subscribeAsync(responseTopic, { qos: 1 });
  await device.client.publishAsync(responseTopic, "answer", { qos: 1, properties: { correlationData: Buffer.from([1, 2]) } });
  assert.deepEqual((await next()).properties?.correlationData, Buffer.from([1, 2]));
  await assert.rejects(device.client.publishAsync("$queue/none", "", { qos: 1 }), { code: 0x90 });
}

await device.client.endAsync(true);
assert.equal(String((await next()).payload), "gone");
await client.endAsync();
console.log("ok");
