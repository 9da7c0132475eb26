package load

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

var (
	natsCore          = protocol{publish: natsPublisher(false, nil), subscribe: natsSubscriber("")}
	natsOnNewSubjects = protocol{publish: natsPublisher(false, numbered('.')), subscribe: natsSubscriber("")}
)

var subject = strings.NewReplacer("/", ".", "+", "*", "#", ">").Replace

type natsClient struct {
	*link
	subject []byte
	suffix  suffix
	inbox   string // where acknowledgements go, and a space
	pull    string // asks for the next batch, if this is a worker
	count   int
	replyTo []byte
}

// dialNATS connects, subscribes, and waits until the server has done so. Headers may be sent, but are not read.
func dialNATS(t *trial, headers bool, subjects ...string) (*natsClient, error) {
	l, err := t.dial(t.Native)
	if err != nil {
		return nil, err
	}
	l.replies = fmt.Appendf(l.replies, "CONNECT {\"verbose\":false,\"headers\":%t}\r\n", headers)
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

func natsPublisher(acknowledged bool, suffix suffix) func(*trial, string, string) (publisher, error) {
	return func(t *trial, id, topic string) (publisher, error) {
		c, err := dialNATS(t, false, "ack."+id)
		if err != nil {
			return nil, err
		}
		c.subject, c.suffix = []byte(subject(topic)), suffix
		if acknowledged {
			c.inbox = "ack." + id + " "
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
		return dialNATS(t, false, subjects...)
	}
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
	c.out = append(append(c.out, "PUB "...), c.subject...)
	if c.suffix != nil {
		c.out = c.suffix(c.out, c.count)
		c.count++
	}
	c.out = strconv.AppendInt(append(append(c.out, ' '), c.inbox...), int64(len(body)), 10)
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
