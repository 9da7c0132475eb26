package load

import (
	"fmt"
	"strconv"
	"time"
)

// These are the least that JetStream can do: store a message, then repeat it to a plain subscriber.
var (
	jetStreamAppend = protocol{prepare: createRepeatingStream, publish: natsPublisher(true, nil), subscribe: natsSubscriber("stored.")}
	atomicAppend    = protocol{prepare: createRepeatingStream, publish: atomicPublisher, subscribe: natsSubscriber("stored.")}
)

func createRepeatingStream(t *trial) error {
	return jetStreamCall(t, "STREAM.CREATE.%s",
		`{"name":%[1]q,"subjects":["%[1]s.>"],"allow_atomic":true,"republish":{"src":"%[1]s.>","dest":"stored.%[1]s.>"}}`)
}

// jetStream is a way of using a stream on disk as a queue, with one pull consumer that the workers share.
// It keeps what they acknowledge, as hubbub's history does, which is faster than a work-queue stream.
type jetStream struct {
	async  bool // acknowledge before writing
	atomic bool // publish each batch as one, with one acknowledgement and at most one fsync
}

func (j jetStream) protocol() protocol {
	p := protocol{prepare: j.create, publish: natsPublisher(true, nil), subscribe: jetStreamWorker}
	if j.atomic {
		p.publish = atomicPublisher
	}
	return p
}

func (j jetStream) create(t *trial) error {
	settings := fmt.Sprintf(`"allow_atomic":%t,"num_replicas":%d`, j.atomic, max(1, len(t.Nodes)))
	if j.async {
		settings += `,"persist_mode":"async"`
	}
	if err := jetStreamCall(t, "STREAM.CREATE.%s", `{"name":%[1]q,"subjects":["%[1]s.>"],`+settings+`}`); err != nil {
		return err
	}
	return jetStreamCall(t, "CONSUMER.CREATE.%s.workers",
		`{"stream_name":%q,"config":{"durable_name":"workers","ack_policy":"explicit","max_ack_pending":-1}}`)
}

func jetStreamWorker(t *trial, id string, _ ...string) (subscriber, error) {
	c, err := dialNATS(t, false, "work."+id)
	if err != nil {
		return nil, err
	}
	size := strconv.Itoa(batchSize)
	c.pull = fmt.Sprintf("PUB $JS.API.CONSUMER.MSG.NEXT.%s.workers work.%s %d\r\n%s\r\n", t.name, id, len(size), size)
	c.replies = append(c.replies, c.pull...)
	return c, nil
}

// An atomicBatcher commits what was added at each flush.
type atomicBatcher struct {
	*natsClient
	id               string
	batches, pending int
	headers          []byte
}

func atomicPublisher(t *trial, id, topic string) (publisher, error) {
	c, err := dialNATS(t, true, "ack."+id)
	if err != nil {
		return nil, err
	}
	c.subject = []byte(subject(topic))
	return &atomicBatcher{natsClient: c, id: id}, nil
}

func (b *atomicBatcher) add(body []byte) {
	b.pending++
	b.put(b.pending, "", "", body)
}

func (b *atomicBatcher) flush() error {
	b.put(b.pending+1, " ack."+b.id, "Nats-Batch-Commit: eob\r\n", nil) // ends the batch, and is not stored
	b.batches++
	return b.natsClient.flush()
}

func (b *atomicBatcher) put(sequence int, replyTo, header string, body []byte) {
	b.headers = fmt.Appendf(b.headers[:0], "NATS/1.0\r\nNats-Batch-Id: %s-%d\r\nNats-Batch-Sequence: %d\r\n%s\r\n", b.id, b.batches, sequence, header)
	b.out = fmt.Appendf(b.out, "HPUB %s%s %d %d\r\n%s%s\r\n", b.subject, replyTo, len(b.headers), len(b.headers)+len(body), b.headers, body)
}

func (b *atomicBatcher) confirmed() (int, error) {
	n := b.pending
	b.pending = 0
	_, err := b.natsClient.confirmed()
	return n, err
}

// jetStreamCall makes a request of JetStream's API. Both formats take the trial's name.
// A new cluster refuses or ignores it until its nodes have found each other and elected a leader.
func jetStreamCall(t *trial, api, request string) error {
	for start := time.Now(); ; {
		err := t.within(func(t *trial) error { return jetStreamAttempt(t, api, request) })
		if err == nil || len(t.Nodes) == 0 || time.Since(start) > patience || t.sleep(100*time.Millisecond) != nil {
			return err
		}
	}
}

func jetStreamAttempt(t *trial, api, request string) error {
	c, err := dialNATS(t, false, "answer")
	if err != nil {
		return err
	}
	if err := c.socket.SetDeadline(time.Now().Add(patience / 6)); err != nil {
		return err
	}
	c.subject, c.inbox = fmt.Appendf(nil, "$JS.API."+api, t.name), "answer "
	c.add(fmt.Appendf(nil, request, t.name))
	if err := c.flush(); err != nil {
		return err
	}
	_, err = c.confirmed()
	return err
}
