package load

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"
)

var (
	natsCore = protocol{publish: natsPublisher(false), subscribe: natsSubscriber("")}

	// jetStreamAppend is the least that JetStream can do: store a message, then repeat it to a plain subscriber.
	jetStreamAppend = protocol{prepare: createRepeatingStream, publish: natsPublisher(true), subscribe: natsSubscriber("stored.")}
)

var subject = strings.NewReplacer("/", ".", "+", "*", "#", ">").Replace

type natsClient struct {
	*link
	head    string // of a publish, up to its size
	pull    string // asks for the next batch, if this is a worker
	count   int
	replyTo []byte
}

// dialNATS connects, subscribes, and waits until the server has done so.
func dialNATS(t *trial, subjects ...string) (*natsClient, error) {
	l, err := t.dial(t.Native)
	if err != nil {
		return nil, err
	}
	l.replies = append(l.replies, "CONNECT {\"verbose\":false}\r\n"...)
	for i, s := range subjects {
		l.replies = fmt.Appendf(l.replies, "SUB %s %d\r\n", s, i)
	}
	l.replies = append(l.replies, "PING\r\n"...)
	for line := []byte(nil); string(line) != "PONG"; {
		if line, err = l.line(); err != nil {
			return nil, err
		}
	}
	return &natsClient{link: l}, l.established()
}

func natsPublisher(acknowledged bool) func(*trial, string, string) (publisher, error) {
	return func(t *trial, id, topic string) (publisher, error) {
		c, err := dialNATS(t, "ack."+id)
		if err != nil {
			return nil, err
		}
		c.head = "PUB " + subject(topic) + " "
		if acknowledged {
			c.head += "ack." + id + " "
		}
		return c, nil
	}
}

func natsSubscriber(prefix string) func(*trial, string, ...string) (subscriber, error) {
	return func(t *trial, _ string, filters ...string) (subscriber, error) {
		subjects := make([]string, len(filters))
		for i, filter := range filters {
			subjects[i] = prefix + subject(filter)
		}
		return dialNATS(t, subjects...)
	}
}

func jetStreamWorker(t *trial, id string, _ ...string) (subscriber, error) {
	c, err := dialNATS(t, "work."+id)
	if err != nil {
		return nil, err
	}
	size := strconv.Itoa(batchSize)
	c.pull = fmt.Sprintf("PUB $JS.API.CONSUMER.MSG.NEXT.%s.workers work.%s %d\r\n%s\r\n", t.name, id, len(size), size)
	c.replies = append(c.replies, c.pull...)
	return c, nil
}

// jetStreamQueue is a stream on disk, with one pull consumer that the workers share.
// It keeps what they acknowledge, as hubbub's history does, which is faster than a work-queue stream.
func jetStreamQueue(persistMode string) protocol {
	create := func(t *trial) error {
		stream := `{"name":%[1]q,"subjects":["%[1]s.>"],"persist_mode":"` + persistMode + `","num_replicas":` + strconv.Itoa(max(1, len(t.Nodes))) + `}`
		if err := jetStreamCall(t, "STREAM.CREATE.%s", stream); err != nil {
			return err
		}
		return jetStreamCall(t, "CONSUMER.CREATE.%s.workers",
			`{"stream_name":%q,"config":{"durable_name":"workers","ack_policy":"explicit","max_ack_pending":-1}}`)
	}
	return protocol{prepare: create, publish: natsPublisher(true), subscribe: jetStreamWorker}
}

func createRepeatingStream(t *trial) error {
	return jetStreamCall(t, "STREAM.CREATE.%s",
		`{"name":%[1]q,"subjects":["%[1]s.>"],"republish":{"src":"%[1]s.>","dest":"stored.%[1]s.>"}}`)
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
	c, err := dialNATS(t, "answer")
	if err != nil {
		return err
	}
	if err := c.socket.SetDeadline(time.Now().Add(patience / 6)); err != nil {
		return err
	}
	c.head = "PUB $JS.API." + fmt.Sprintf(api, t.name) + " answer "
	c.add(fmt.Appendf(nil, request, t.name))
	if err := c.flush(); err != nil {
		return err
	}
	_, err = c.confirmed()
	return err
}

// message reads `MSG subject sid [reply-to] size` and its payload.
func (c *natsClient) message() ([]byte, error) {
	for {
		line, err := c.line()
		switch {
		case err != nil:
			return nil, err
		case bytes.HasPrefix(line, []byte("MSG ")):
			last := bytes.LastIndexByte(line, ' ')
			if c.pull != "" {
				c.replyTo = append(c.replyTo[:0], line[bytes.LastIndexByte(line[:last], ' '):last]...)
			}
			payload, err := c.take(digits(line[last+1:]) + len("\r\n"))
			return bytes.TrimSuffix(payload, []byte("\r\n")), err
		case string(line) == "PING":
			c.replies = append(c.replies, "PONG\r\n"...)
		case !bytes.HasPrefix(line, []byte("INFO ")):
			return nil, fmt.Errorf("NATS said %.300s", line)
		}
	}
}

func (c *natsClient) add(body []byte) {
	c.out = strconv.AppendInt(append(c.out, c.head...), int64(len(body)), 10)
	c.out = append(append(append(c.out, "\r\n"...), body...), "\r\n"...)
}

func (c *natsClient) confirmed() (int, error) {
	return c.gather(func() (int, error) {
		if bytes.HasPrefix(c.in, []byte("PING")) { // no message need follow it
			_, err := c.line()
			c.replies = append(c.replies, "PONG\r\n"...)
			return 0, err
		}
		answer, err := c.message()
		if bytes.Contains(answer, []byte(`"error"`)) {
			err = fmt.Errorf("JetStream said %.300s", answer)
		}
		return 1, err
	})
}

func (c *natsClient) next(see func([]byte) error) error {
	payload, err := c.message()
	if err != nil {
		return err
	}
	if c.pull != "" {
		c.replies = append(append(append(c.replies, "PUB"...), c.replyTo...), " 0\r\n\r\n"...)
		if c.count++; c.count%batchSize == 0 {
			c.replies = append(c.replies, c.pull...)
		}
	}
	return see(payload)
}
