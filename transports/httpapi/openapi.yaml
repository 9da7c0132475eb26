# Served as /v1/openapi.json. Tests hold it to the routes, their query
# parameters, and the answers that they give.
openapi: 3.1.0
info:
  title: hubbub
  version: dev
  description: >-
    Publish, subscribe and work queues over HTTP. A JSON body is read as JSON whatever its Content-Type.
    Unknown fields and query parameters are refused. Where a path ends in a topic, its slashes may be
    plain or percent-encoded, or the topic may be left off the path and given as ?topic= instead.
servers: [{url: /}]
security: [{bearer: []}, {basic: []}, {query: []}, {}]
tags: [{name: publish}, {name: read}, {name: work}, {name: queues}, {name: webhooks}, {name: bridges}, {name: channels}, {name: keys}, {name: clients}, {name: hub}]

paths:
  /v1/topics/{topic}:
    parameters: [{$ref: "#/components/parameters/topic"}]
    post:
      operationId: publish
      tags: [publish]
      summary: Publish the body as a message, or publish CloudEvents
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/content_type"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/headers"
        - $ref: "#/components/parameters/correlation_id"
        - $ref: "#/components/parameters/correlation_id_base64"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/delay"
        - $ref: "#/components/parameters/volatile"
        - $ref: "#/components/parameters/reply_to"
        - $ref: "#/components/parameters/retain"
      requestBody: {$ref: "#/components/requestBodies/Raw"}
      responses:
        "200": {description: On disk. A batch of CloudEvents is answered as a commit., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Published"}, {$ref: "#/components/schemas/Committed"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: subscribe
      tags: [read]
      summary: Follow a filter as server-sent events
      parameters:
        - $ref: "#/components/parameters/after"
        - {name: Last-Event-ID, in: header, schema: {type: string}, description: "The id of an event. It outweighs after."}
        - {name: latest_only, in: query, schema: {type: boolean}, description: "A slow client gets only the newest message of each topic."}
        - {name: presence, in: query, schema: {type: boolean}, description: "Be present on the topic while connected."}
        - {name: name, in: query, schema: {type: string}, description: "The name to be present under, if the credential has none."}
        - {name: info, in: query, schema: {type: string}, description: "JSON that others see beside the name."}
      responses:
        "200": {description: Envelopes as unnamed events; position and gap as named ones., content: {text/event-stream: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
    options:
      operationId: allowEvents
      tags: [publish]
      summary: Answer the CloudEvents handshake
      description: It takes the same query as publishing, and ignores it.
      parameters:
        - {name: WebHook-Request-Origin, in: header, schema: {type: string}, description: "The name of the sender."}
      responses:
        "200": {description: The sender may publish here.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/request/{topic}:
    parameters: [{$ref: "#/components/parameters/topic"}]
    post:
      operationId: request
      tags: [publish]
      summary: Publish with a reply address, and wait for the reply
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/content_type"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/headers"
        - $ref: "#/components/parameters/correlation_id"
        - $ref: "#/components/parameters/correlation_id_base64"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/delay"
        - $ref: "#/components/parameters/volatile"
        - {name: timeout, in: query, schema: {$ref: "#/components/schemas/Duration"}, description: "10s by default, up to 2m. Then the answer is 504."}
      requestBody: {$ref: "#/components/requestBodies/Raw"}
      responses:
        "200": {description: The body of the reply., content: {"*/*": {}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/commit:
    post:
      operationId: commit
      tags: [publish]
      summary: Publish and acknowledge, all or nothing
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Commit"}}}}
      responses:
        "200": {description: On disk., content: {application/json: {schema: {$ref: "#/components/schemas/Committed"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/history/{topic}:
    parameters: [{$ref: "#/components/parameters/topic"}]
    get:
      operationId: history
      tags: [read]
      summary: Read a page of the history
      parameters:
        - $ref: "#/components/parameters/after"
        - {name: before, in: query, schema: {type: string}, description: "A cursor. Without after or since, pages run back from it."}
        - {name: since, in: query, schema: {type: string}, description: "A time as in RFC 3339, or how long ago, such as 15m."}
        - {name: last, in: query, schema: {type: integer, minimum: 1, maximum: 1000}, description: "The newest so many. Pages run backward."}
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/retained/{topic}:
    parameters: [{$ref: "#/components/parameters/topic"}]
    get:
      operationId: retained
      tags: [read]
      summary: Read the retained values under a filter
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1}, description: "All by default."}
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/presence/{topic}:
    parameters: [{$ref: "#/components/parameters/topic"}]
    get:
      operationId: presence
      tags: [read]
      summary: List who is present on a topic
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Members"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/cursor:
    get:
      operationId: cursor
      tags: [read]
      summary: Get the cursor of the present moment
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Position"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/ws:
    get:
      operationId: webSocket
      tags: [read]
      summary: Open a WebSocket
      parameters:
        - {name: auth, in: query, schema: {enum: [op]}, description: "The credential comes in the first frame."}
        - {name: compress, in: query, schema: {type: boolean}, description: "Accept permessage-deflate."}
      responses:
        "101": {description: One JSON object per text frame follows.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues:
    get:
      operationId: listQueues
      tags: [queues]
      summary: List the queues that the caller may consume
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Queues"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: getQueue
      tags: [queues]
      summary: Get the settings and counts of a queue
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: putQueue
      tags: [queues]
      summary: Create a queue, or replace its settings and keep its messages
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/QueueSettings"}}}}
      responses:
        "200": {description: Replaced., content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}}
        "201": {description: Created., content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteQueue
      tags: [queues]
      summary: Delete a queue with its messages, dead and invalid ones too
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{name}/messages:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: send
      tags: [work]
      summary: Send the body to this queue alone
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/content_type"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/headers"
        - $ref: "#/components/parameters/correlation_id"
        - $ref: "#/components/parameters/correlation_id_base64"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/delay"
        - $ref: "#/components/parameters/volatile"
        - $ref: "#/components/parameters/reply_to"
      requestBody: {$ref: "#/components/requestBodies/Raw"}
      responses:
        "200": {description: On disk., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Published"}, {$ref: "#/components/schemas/Committed"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: peek
      tags: [work]
      summary: Look at messages without leasing them
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{name}/receive:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: receive
      tags: [work]
      summary: Lease messages, as soon as there is one
      parameters:
        - {name: max, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 1}, description: "How many at most."}
        - {name: wait, in: query, schema: {$ref: "#/components/schemas/Duration"}, description: "20s by default, up to 2m. Then the list is empty."}
        - {name: lease, in: query, schema: {$ref: "#/components/schemas/Duration"}, description: "That of the queue by default, up to 12h."}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Receipts"}}}}
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Received"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/ack:
    post:
      operationId: ack
      tags: [work]
      summary: Finish with messages
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Settlement"}}}}
      responses:
        "200": {description: At least one receipt was settled. If none was the answer is 409., content: {application/json: {schema: {$ref: "#/components/schemas/Settled"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/release:
    post:
      operationId: release
      tags: [work]
      summary: Give messages back, after delay or by the retry schedule
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Settlement"}}}}
      responses:
        "200": {description: At least one receipt was settled. If none was the answer is 409., content: {application/json: {schema: {$ref: "#/components/schemas/Settled"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/extend:
    post:
      operationId: extend
      tags: [work]
      summary: Make leases end lease from now
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Settlement"}}}}
      responses:
        "200": {description: At least one receipt was settled. If none was the answer is 409., content: {application/json: {schema: {$ref: "#/components/schemas/Settled"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/reject:
    post:
      operationId: reject
      tags: [work]
      summary: Move messages to NAME:invalid, with a description
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Settlement"}}}}
      responses:
        "200": {description: At least one receipt was settled. If none was the answer is 409., content: {application/json: {schema: {$ref: "#/components/schemas/Settled"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{name}/pause:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: pause
      tags: [queues]
      summary: Stop leasing; the queue still takes messages
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{name}/resume:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: resume
      tags: [queues]
      summary: Lease again
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{name}/purge:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: purge
      tags: [queues]
      summary: Drop all messages, leased and delayed ones too
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Purged"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{name}/rewind:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: rewind
      tags: [queues]
      summary: Owe again what the history holds from a point on
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Point"}}}}
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Rewound"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{name}/redrive:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: redrive
      tags: [queues]
      summary: Move messages from NAME:dead or NAME:invalid back to NAME
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Redrive"}}}}
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Redriven"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/webhooks:
    get:
      operationId: listWebhooks
      tags: [webhooks]
      summary: List the queues that have a webhook
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Webhooks"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/webhooks/{name}/attempts:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: listAttempts
      tags: [webhooks]
      summary: List recent attempts, newest first
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Attempts"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/webhooks/{name}/test:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: testWebhook
      tags: [webhooks]
      summary: Send a test message
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Attempt"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/bridge:
    get:
      operationId: acceptBridge
      tags: [bridges]
      summary: Open the link of another hub's bridge
      responses:
        "101": {description: A WebSocket that only hubs speak follows.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/bridges:
    get:
      operationId: listBridges
      tags: [bridges]
      summary: List the bridges, those of other hubs to this one included
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Bridges"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/bridges/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: getBridge
      tags: [bridges]
      summary: Get a bridge
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Bridge"}}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: putBridge
      tags: [bridges]
      summary: Create a bridge, or replace its settings and keep its messages
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/BridgeSettings"}}}}
      responses:
        "200": {description: Replaced., content: {application/json: {schema: {$ref: "#/components/schemas/Bridge"}}}}
        "201": {description: Created., content: {application/json: {schema: {$ref: "#/components/schemas/Bridge"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteBridge
      tags: [bridges]
      summary: Delete a bridge with its backlog
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/channels:
    get:
      operationId: listChannels
      tags: [channels]
      summary: List the channels
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Channels"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/channels/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: getChannel
      tags: [channels]
      summary: Get a channel
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Channel"}}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: putChannel
      tags: [channels]
      summary: Declare a family of topics
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Channel"}}}}
      responses:
        "200": {description: Replaced., content: {application/json: {schema: {$ref: "#/components/schemas/Channel"}}}}
        "201": {description: Created., content: {application/json: {schema: {$ref: "#/components/schemas/Channel"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteChannel
      tags: [channels]
      summary: Delete a channel
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/asyncapi.json:
    get:
      operationId: asyncAPI
      tags: [channels]
      summary: Get the channels as AsyncAPI 3.0
      responses:
        "200": {description: Success., content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/keys:
    get:
      operationId: listKeys
      tags: [keys]
      summary: List keys, without their secrets
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Keys"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/keys/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    put:
      operationId: putKey
      tags: [keys]
      summary: Create or replace a key; a generated secret is shown this once
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/KeySettings"}}}}
      responses:
        "200": {description: Replaced., content: {application/json: {schema: {$ref: "#/components/schemas/Key"}}}}
        "201": {description: Created., content: {application/json: {schema: {$ref: "#/components/schemas/Key"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteKey
      tags: [keys]
      summary: Revoke a key and close its connections
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/clients:
    get:
      operationId: listClients
      tags: [clients]
      summary: List the open connections of this node
      parameters:
        - {name: queue, in: query, description: Only those that have subscribed to this queue., schema: {type: string}}
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/listLimit"
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Clients"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/clients/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    delete:
      operationId: disconnectClient
      tags: [clients]
      summary: Close a connection
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions:
    get:
      operationId: listSessions
      tags: [clients]
      summary: List MQTT sessions by client id
      parameters:
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/listLimit"
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Sessions"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    delete:
      operationId: deleteSession
      tags: [clients]
      summary: Delete the session of an MQTT client id, with what it is owed
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{name}/disconnect:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: disconnectSession
      tags: [clients]
      summary: Disconnect an MQTT client and keep its session
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/backup:
    get:
      operationId: backup
      tags: [hub]
      summary: Stream a backup of the whole hub
      responses:
        "200": {description: What hubbub restore reads. A failure midway breaks the connection., content: {application/octet-stream: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/cluster:
    get:
      operationId: getCluster
      tags: [hub]
      summary: List the nodes of the cluster, as its leader sees them
      responses:
        "200": {description: A single node lists none., content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/openapi.json:
    get:
      operationId: openAPI
      tags: [hub]
      summary: Get this document
      security: []
      responses:
        "200": {description: Success., content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/whoami:
    get:
      operationId: whoAmI
      tags: [hub]
      summary: Show what the credential may do
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Identity"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/status:
    get:
      operationId: status
      tags: [hub]
      summary: Sum up traffic, the store and the nodes
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tree:
    get:
      operationId: topicTree
      tags: [hub]
      summary: List one level of the topic tree
      parameters:
        - {name: prefix, in: query, schema: {type: string}, description: "A topic and a slash, for the level below it."}
        - {name: after, in: query, schema: {type: string}, description: "The last level of the previous page."}
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/TopicLevel"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/messages:
    get:
      operationId: findMessage
      tags: [hub]
      summary: Find a message, and its state in each queue
      parameters:
        - {name: id, in: query, required: true, schema: {type: string}, description: "Its id or cursor."}
      responses:
        "200": {description: Success., content: {application/json: {schema: {$ref: "#/components/schemas/Found"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      operationId: health
      tags: [hub]
      summary: Ask whether the hub is running
      security: []
      responses:
        "200": {description: Success., content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: ready
      tags: [hub]
      summary: Ask whether commits succeed
      security: []
      responses:
        "200": {description: Success., content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: "The admin token, a key or a JWT. Local mode needs none."}
    basic: {type: http, scheme: basic, description: The name and password of a key.}
    query: {type: apiKey, in: query, name: token, description: A token where no header can be set.}

  parameters:
    topic: {name: topic, in: path, required: true, schema: {type: string}, description: "A topic, or for reading a filter, in MQTT's syntax."}
    name: {name: name, in: path, required: true, schema: {type: string}}
    id: {name: id, in: query, schema: {type: string}, description: "A repeat from the same sender on the same topic within 10 minutes is stored once."}
    content_type: {name: content_type, in: query, schema: {type: string}, description: "It outweighs the header Content-Type."}
    header: {name: header, in: query, schema: {type: array, items: {type: string}}, description: "One header, as name:value."}
    headers: {name: headers, in: query, schema: {type: string}, description: "All headers, as a JSON object."}
    reply_to: {name: reply_to, in: query, schema: {type: string}, description: "The topic to answer on."}
    correlation_id: {name: correlation_id, in: query, schema: {type: string}, description: "For the answer to repeat."}
    correlation_id_base64: {name: correlation_id_base64, in: query, schema: {type: string}, description: "The same, for bytes that are not UTF-8."}
    key: {name: key, in: query, schema: {type: string}, description: "A queue leases one message of a key at a time, in order."}
    ttl: {name: ttl, in: query, schema: {$ref: "#/components/schemas/Duration"}, description: "How long the message is worth delivering."}
    delay: {name: delay, in: query, schema: {$ref: "#/components/schemas/Duration"}, description: "Hold the message back, for up to a year."}
    retain: {name: retain, in: query, schema: {type: boolean}, description: "Keep it as the value of the topic. An empty body clears that."}
    volatile: {name: volatile, in: query, schema: {type: boolean}, description: "Deliver from memory where possible."}
    after: {name: after, in: query, schema: {type: string}, description: "Go on from here: a cursor, or the next of a page."}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}, description: "The size of a page."}
    search: {name: search, in: query, schema: {type: string}, description: "Keep those that hold this text."}
    listLimit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 1000}, description: "The size of a page."}

  requestBodies:
    Raw:
      description: The exact bytes of the message.
      content: {"*/*": {}}

  responses:
    Problem:
      description: The request failed. Match on code; detail says what to do.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    Identity:
      type: object
      required: [admin, local_mode]
      additionalProperties: false
      properties:
        name: {type: string}
        admin: {type: boolean}
        local_mode: {type: boolean}
        publish: {type: array, items: {type: string}}
        subscribe: {type: array, items: {type: string}}
        deny_publish: {type: array, items: {type: string}}
        deny_subscribe: {type: array, items: {type: string}}
        expires: {type: string, format: date-time}
    Status:
      type: object
      description: Counts of traffic are those of the node that answers, since it started.
      required: [version, started, time, ready, protocols, frames, refused, dropped, nodes]
      additionalProperties: false
      properties:
        version: {type: string}
        started: {type: string, format: date-time}
        time: {type: string, format: date-time}
        ready: {type: boolean}
        full: {type: string, description: Why publishes are being refused.}
        protocols:
          type: object
          additionalProperties:
            type: object
            properties: {connections: {type: integer}, received: {type: integer}, delivered: {type: integer}}
        frames:
          type: object
          properties: {count: {type: integer}, commit_seconds: {type: number}, fsync_seconds: {type: number}}
        refused: {type: object, additionalProperties: {type: integer}}
        dropped: {type: object, additionalProperties: {type: integer}}
        subscriptions: {type: integer}
        sessions: {type: integer}
        online_sessions: {type: integer}
        owed_to_sessions: {type: integer}
        retained: {type: integer}
        delayed: {type: integer}
        store_bytes: {type: integer}
        max_store_bytes: {type: integer}
        free_bytes: {type: integer}
        history_bytes: {type: integer}
        state_bytes: {type: integer}
        nodes:
          type: array
          items:
            type: object
            properties: {name: {type: string}, live: {type: boolean}, on_duty: {type: boolean}}
    TopicLevel:
      type: object
      required: [topics, total, since, partial]
      additionalProperties: false
      properties:
        topics:
          type: array
          items:
            type: object
            required: [level, children, messages, within, retained]
            properties: {level: {type: string}, children: {type: integer}, messages: {type: integer}, within: {type: integer}, retained: {type: boolean}}
        total: {type: integer}
        since: {type: string, format: date-time, description: When counting began.}
        partial: {type: boolean, description: There are more topics than are counted.}
    Found:
      type: object
      required: [message, places]
      additionalProperties: false
      properties:
        message: {$ref: "#/components/schemas/Envelope"}
        places:
          type: array
          items:
            type: object
            required: [state, attempts]
            properties:
              queue: {type: string}
              session: {type: string}
              state: {enum: [ready, leased, retrying, blocked, delayed, dead, invalid, absent]}
              attempts: {type: integer}
              reason: {type: string}
              description: {type: string}
    Cluster:
      type: object
      required: [nodes]
      properties:
        node: {type: string, description: The node that answered.}
        nodes:
          type: array
          items:
            type: object
            required: [name, leader, online, current, lag]
            properties: {name: {type: string}, leader: {type: boolean}, online: {type: boolean}, current: {type: boolean}, lag: {type: integer}}
    Duration: {type: string, pattern: "^(0|([0-9.]+(ns|us|µs|ms|s|m|h|d))+)$", examples: [30s, 7d]}
    Code:
      enum:
        - bad_request
        - bad_topic
        - bad_cursor
        - bad_receipt
        - invalid_message
        - too_large
        - unauthorized
        - forbidden
        - not_found
        - unknown_queue
        - conflict
        - lease_lost
        - taken_over
        - disconnected
        - gap
        - queue_full
        - store_full
        - limit_reached
        - timeout
        - unavailable
        - outcome_unknown
        - internal
    Problem:
      type: object
      required: [title, status, code, detail]
      additionalProperties: false
      properties:
        title: {type: string}
        status: {type: integer}
        code: {$ref: "#/components/schemas/Code"}
        detail: {type: string}
        failed: {type: array, items: {$ref: "#/components/schemas/Failed"}}
    Envelope:
      type: object
      description: A message. The hub sets the fields from cursor to attempts, and ignores them in what is published.
      required: [topic]
      additionalProperties: false
      properties:
        topic: {type: string}
        body: {type: string}
        body_base64: {type: string, contentEncoding: base64}
        id: {type: string}
        content_type: {type: string}
        headers: {type: object, additionalProperties: {type: [string, array], items: {type: string}}}
        reply_to: {type: string}
        correlation_id: {type: string}
        correlation_id_base64: {type: string, contentEncoding: base64}
        key: {type: string}
        ttl: {$ref: "#/components/schemas/Duration"}
        delay: {$ref: "#/components/schemas/Duration"}
        retain: {type: boolean}
        volatile: {type: boolean}
        via: {type: array, items: {type: string}}
        cursor: {type: string}
        time: {type: string, format: date-time}
        sender: {type: string}
        receipt: {type: string}
        attempt: {type: integer}
        reason: {type: string}
        description: {type: string}
        attempts: {type: integer}
    Published:
      type: object
      required: [id]
      additionalProperties: false
      properties:
        id: {type: string}
        cursor: {type: string}
        duplicate: {type: boolean}
    Commit:
      type: object
      additionalProperties: false
      properties:
        id: {type: string}
        publish: {type: array, items: {$ref: "#/components/schemas/Envelope"}}
        ack: {type: array, items: {type: string}}
    Committed:
      type: object
      additionalProperties: false
      properties:
        published: {type: array, items: {$ref: "#/components/schemas/Published"}}
        duplicate: {type: boolean}
    Settlement:
      type: object
      required: [receipts]
      additionalProperties: false
      properties:
        receipts: {type: array, items: {type: string}}
        delay: {$ref: "#/components/schemas/Duration"}
        lease: {$ref: "#/components/schemas/Duration"}
        description: {type: string}
    Settled:
      type: object
      required: [failed]
      additionalProperties: false
      properties:
        failed: {type: array, items: {$ref: "#/components/schemas/Failed"}}
    Failed:
      type: object
      required: [receipt, code]
      additionalProperties: false
      properties:
        receipt: {type: string}
        code: {$ref: "#/components/schemas/Code"}
        detail: {type: string}
    Receipts:
      type: object
      additionalProperties: false
      properties:
        ack: {type: array, items: {type: string}, description: "Acknowledged first, each on its own."}
    Received:
      type: object
      required: [messages]
      additionalProperties: false
      properties:
        messages: {type: array, items: {$ref: "#/components/schemas/Envelope"}}
        failed: {type: array, items: {$ref: "#/components/schemas/Failed"}, description: "Present if the request had ack."}
    Page:
      type: object
      required: [messages, more]
      additionalProperties: false
      properties:
        messages: {type: array, items: {$ref: "#/components/schemas/Envelope"}}
        next: {type: string}
        more: {type: boolean}
        gap: {type: boolean}
    Position:
      type: object
      required: [cursor]
      additionalProperties: false
      properties:
        cursor: {type: string}
    Members:
      type: object
      required: [members]
      additionalProperties: false
      properties:
        members: {type: array, items: {$ref: "#/components/schemas/Member"}}
    Member:
      type: object
      required: [name, since, connections]
      additionalProperties: false
      properties:
        name: {type: string}
        info: {}
        since: {type: string, format: date-time}
        connections: {type: integer}
    QueueSettings:
      type: object
      additionalProperties: false
      properties:
        topics: {type: array, items: {type: string}}
        lease: {$ref: "#/components/schemas/Duration"}
        max_attempts: {type: integer}
        retry: {type: array, items: {$ref: "#/components/schemas/Duration"}}
        where: {type: string}
        ttl: {$ref: "#/components/schemas/Duration"}
        max_messages: {type: integer}
        overflow: {enum: [refuse, drop_oldest]}
        webhook: {$ref: "#/components/schemas/WebhookSettings"}
        start: {$ref: "#/components/schemas/Point"}
    Queue:
      type: object
      required: [name, paused, ready, leased, delayed, dead, invalid, consumers, oldest_age, totals]
      additionalProperties: false
      properties:
        name: {type: string}
        topics: {type: array, items: {type: string}}
        lease: {$ref: "#/components/schemas/Duration"}
        max_attempts: {type: integer}
        retry: {type: array, items: {$ref: "#/components/schemas/Duration"}}
        where: {type: string}
        ttl: {$ref: "#/components/schemas/Duration"}
        max_messages: {type: integer}
        overflow: {enum: [refuse, drop_oldest]}
        webhook: {$ref: "#/components/schemas/Webhook"}
        paused: {type: boolean}
        ready: {type: integer}
        leased: {type: integer}
        delayed: {type: integer}
        dead: {type: integer}
        invalid: {type: integer}
        consumers: {type: integer}
        oldest_age: {$ref: "#/components/schemas/Duration"}
        totals: {$ref: "#/components/schemas/QueueTotals"}
    QueueTotals:
      type: object
      additionalProperties: false
      properties:
        added: {type: integer}
        acked: {type: integer}
        dead: {type: integer}
        invalid: {type: integer}
        dropped: {type: integer}
        filter_errors: {type: integer}
    Queues:
      type: object
      required: [queues]
      additionalProperties: false
      properties:
        queues: {type: array, items: {$ref: "#/components/schemas/Queue"}}
    Point:
      type: object
      description: A place in the history. With neither field, its start.
      additionalProperties: false
      properties:
        after: {type: string}
        since: {type: string, format: date-time}
    Redrive:
      type: object
      description: With neither field, every message.
      additionalProperties: false
      properties:
        cursors: {type: array, items: {type: string}}
        ids: {type: array, items: {type: string}}
    Redriven:
      type: object
      required: [redriven]
      additionalProperties: false
      properties:
        redriven: {type: integer}
    Purged:
      type: object
      required: [purged]
      additionalProperties: false
      properties:
        purged: {type: integer}
    Rewound:
      type: object
      required: [added]
      additionalProperties: false
      properties:
        added: {type: integer}
    WebhookSettings:
      type: object
      required: [url]
      additionalProperties: false
      properties:
        url: {type: string}
        secret: {type: string}
        previous_secret: {type: string}
        rotate: {type: boolean}
        headers: {type: object, additionalProperties: {type: string}}
        format: {enum: [raw, envelope, cloudevents-binary, cloudevents-structured]}
        batch: {type: integer}
        timeout: {$ref: "#/components/schemas/Duration"}
        concurrency: {type: integer}
        rate: {type: number}
        origin: {type: string}
    Webhook:
      type: object
      description: Only admins see it. A generated secret is shown once. The list of webhooks adds name, topics, paused, backlog, dead and invalid.
      properties:
        url: {type: string}
        secret: {type: string}
        format: {enum: [raw, envelope, cloudevents-binary, cloudevents-structured]}
        batch: {type: integer}
        timeout: {$ref: "#/components/schemas/Duration"}
        concurrency: {type: integer}
        rate: {type: number}
        origin: {type: string}
        header_names: {type: array, items: {type: string}}
        rotating: {type: boolean}
        breaker: {type: string}
        next_try: {type: string, format: date-time}
        last_error: {type: string}
        requests: {type: object}
    Webhooks:
      type: object
      required: [webhooks]
      additionalProperties: false
      properties:
        webhooks: {type: array, items: {$ref: "#/components/schemas/Webhook"}}
    Attempt:
      type: object
      additionalProperties: false
      properties:
        time: {type: string, format: date-time}
        outcome: {enum: [delivered, invalid, gone, deferred, failed]}
        status: {type: integer}
        error: {type: string}
        duration_ms: {type: number}
        response: {type: string}
        webhook_id: {type: string}
        topic: {type: string}
        attempt: {type: integer}
        messages: {type: integer}
    Attempts:
      type: object
      required: [attempts]
      additionalProperties: false
      properties:
        attempts: {type: array, items: {$ref: "#/components/schemas/Attempt"}}
    BridgeSettings:
      type: object
      required: [url]
      additionalProperties: false
      properties:
        url: {type: string}
        out: {type: array, items: {type: string}}
        in: {type: array, items: {type: string}}
        local_prefix: {type: string}
        remote_prefix: {type: string}
        remote_queue: {type: string}
        client_id: {type: string}
        max_bytes_per_second: {type: integer}
        mqtt_version: {enum: ["5", 3.1.1]}
        target: {type: string}
        source: {type: string}
        username: {type: string}
        token: {type: string}
        ca: {type: string}
        cert: {type: string}
        cert_key: {type: string}
    Bridge:
      type: object
      description: It also has the bridge's settings, but for username, token, ca, cert and cert_key.
      required: [name, kind, state, queue, backlog]
      properties:
        name: {type: string}
        kind: {enum: [hub, mqtt, amqp, incoming]}
        state: {enum: [connecting, connected, down, standby]}
        since: {type: string, format: date-time}
        last_error: {type: string}
        last_error_time: {type: string, format: date-time}
        notice: {type: string}
        queue: {type: string}
        paused: {type: boolean}
        backlog: {type: integer}
        oldest_age: {$ref: "#/components/schemas/Duration"}
        invalid: {type: integer}
        dead: {type: integer}
        sent: {type: integer}
        received: {type: integer}
        refused: {type: integer}
    Bridges:
      type: object
      required: [bridges]
      additionalProperties: false
      properties:
        bridges: {type: array, items: {$ref: "#/components/schemas/Bridge"}}
    Channel:
      type: object
      required: [topic]
      additionalProperties: false
      properties:
        name: {type: string}
        topic: {type: string}
        owner: {type: string}
        description: {type: string}
        content_type: {type: string}
        schema: {}
        store_volatile: {type: boolean}
    Channels:
      type: object
      required: [channels]
      additionalProperties: false
      properties:
        channels: {type: array, items: {$ref: "#/components/schemas/Channel"}}
    KeySettings:
      type: object
      additionalProperties: false
      properties:
        admin: {type: boolean}
        publish: {type: array, items: {type: string}}
        subscribe: {type: array, items: {type: string}}
        deny_publish: {type: array, items: {type: string}}
        deny_subscribe: {type: array, items: {type: string}}
        expires: {type: string, format: date-time}
        rotate: {type: boolean}
        password: {type: string}
        password_hash: {type: string}
        certificate: {type: boolean}
    Key:
      type: object
      required: [name, kind, created]
      additionalProperties: false
      properties:
        name: {type: string}
        kind: {enum: [key, password, certificate]}
        admin: {type: boolean}
        publish: {type: array, items: {type: string}}
        subscribe: {type: array, items: {type: string}}
        deny_publish: {type: array, items: {type: string}}
        deny_subscribe: {type: array, items: {type: string}}
        expires: {type: string, format: date-time}
        created: {type: string, format: date-time}
        secret: {type: string}
    Keys:
      type: object
      required: [keys]
      additionalProperties: false
      properties:
        keys: {type: array, items: {$ref: "#/components/schemas/Key"}}
    Client:
      type: object
      required: [id, protocol, address, since, subscriptions]
      additionalProperties: false
      properties:
        id: {type: integer}
        protocol: {type: string}
        name: {type: string}
        client_id: {type: string}
        address: {type: string}
        since: {type: string, format: date-time}
        subscriptions: {type: integer}
    Clients:
      type: object
      required: [clients, more]
      additionalProperties: false
      properties:
        clients: {type: array, items: {$ref: "#/components/schemas/Client"}}
        next: {type: string}
        more: {type: boolean}
    Session:
      type: object
      required: [client_id, connected, persistent, filters, owed]
      additionalProperties: false
      properties:
        client_id: {type: string}
        owner: {type: string}
        node: {type: string}
        address: {type: string}
        connected: {type: boolean}
        persistent: {type: boolean}
        since: {type: string, format: date-time}
        filters: {type: array, items: {type: string}}
        owed: {type: integer}
    Sessions:
      type: object
      required: [sessions, more]
      additionalProperties: false
      properties:
        sessions: {type: array, items: {$ref: "#/components/schemas/Session"}}
        next: {type: string}
        more: {type: boolean}
