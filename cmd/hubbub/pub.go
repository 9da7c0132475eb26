package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hubbub-mq/hubbub/transports/client"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// maxInputBytes bounds a body or a line read from standard input. No hub takes more.
const maxInputBytes = 8 << 20

// messageFlags describe one message.
type messageFlags struct {
	Body *string `arg:"" optional:"" help:"The body. Without it, or with -, standard input is read."`

	ID            string          `group:"Message" help:"Makes a repeat within 10 minutes harmless. With --lines, each gets ID-1, ID-2 and so on."`
	Key           string          `group:"Message" help:"A queue hands out the messages of one key one at a time, in order."`
	ContentType   string          `group:"Message" placeholder:"TYPE" help:"The body's media type, such as application/json."`
	Header        []string        `group:"Message" short:"H" sep:"none" placeholder:"NAME:VALUE" help:"A header. Repeat it for more."`
	CorrelationID string          `group:"Message" placeholder:"ID" help:"Ties a reply to its request."`
	TTL           client.Duration `group:"Message" placeholder:"DURATION" help:"How long it is worth delivering, such as 30s or 7d."`
}

// message returns what the flags describe, without a body.
func (f *messageFlags) message(topic string) (client.Message, error) {
	m := client.Message{
		Topic: topic, ID: f.ID, Key: f.Key, ContentType: f.ContentType,
		CorrelationID: []byte(f.CorrelationID), TTL: time.Duration(f.TTL),
	}
	for _, header := range f.Header {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return m, fmt.Errorf("the header %q has no colon; write it as NAME:VALUE", header)
		}
		m.Headers = append(m.Headers, client.Header{Name: name, Value: strings.TrimPrefix(value, " ")})
	}
	return m, nil
}

func (f *messageFlags) hasBody() bool { return f.Body != nil && *f.Body != "-" }

// body returns the argument, or else all of standard input.
func (f *messageFlags) body(ctx context.Context) ([]byte, error) {
	if f.hasBody() {
		return []byte(*f.Body), nil
	}
	if isTerminal(os.Stdin) {
		note("Type the message, and end it with Ctrl-D.")
	}
	body, err := io.ReadAll(io.LimitReader(stdin(ctx), maxInputBytes+1))
	if len(body) > maxInputBytes {
		return nil, errors.New("standard input is too large for one message; to send each line as its own, use --lines")
	}
	return body, err
}

// sending is what `pub` and `queue send` share.
type sending struct {
	messageFlags `embed:""`
	ReplyTo      string          `group:"Message" placeholder:"TOPIC" help:"Where replies should go, such as $queue/NAME."`
	Delay        client.Duration `group:"Message" placeholder:"DURATION" help:"Hold it back for this long."`

	Lines     bool `short:"l" xor:"input" help:"Send each line of standard input as a message, as it comes."`
	Envelopes bool `xor:"input" help:"Likewise, but each line is a whole message in the form that --json prints."`
	remote    `embed:""`
}

type pubCmd struct {
	Topic    string `arg:"" optional:"" help:"A topic, such as site/7/alarm. With --envelopes it may be left out, to use each line's own."`
	sending  `embed:""`
	Retain   bool `group:"Message" short:"r" help:"Keep it as the topic's value, for later subscribers. An empty body clears that."`
	Volatile bool `group:"Message" help:"Pass it to whoever listens now, without storing it."`
}

func (*pubCmd) Help() string {
	return `It succeeds once the hub has every message on disk. Examples:

	hubbub pub site/7/alarm hot
	hubbub pub photos/1 --content-type image/png < photo.png
	tail -f app.log | hubbub pub logs/app --lines`
}

func (cmd *pubCmd) Run(ctx context.Context) error {
	if cmd.Topic == "" && !cmd.Envelopes {
		return errors.New("say where to publish, as in: hubbub pub site/7/alarm hot")
	}
	return cmd.send(ctx, cmd.Topic, cmd.Retain, cmd.Volatile)
}

func (s *sending) send(ctx context.Context, topic string, retain, volatile bool) error {
	m, err := s.message(topic)
	if err != nil {
		return err
	}
	m.ReplyTo, m.Delay, m.Retain, m.Volatile = s.ReplyTo, time.Duration(s.Delay), retain, volatile
	byLine := s.Lines || s.Envelopes
	switch {
	case byLine && s.hasBody():
		return errors.New("--lines and --envelopes read standard input; leave out the body")
	case s.Envelopes && (m.HeaderBytes() > 0 || m.TTL != 0 || m.Delay != 0 || retain || volatile):
		return errors.New("with --envelopes each line describes its own message; leave out the message flags")
	}

	return s.with(func(c *client.Client) error {
		if byLine {
			return s.sendLines(ctx, c, m)
		}
		if m.Body, err = s.body(ctx); err != nil {
			return err
		}
		published, err := c.Publish(ctx, m)
		switch {
		case err != nil:
			return err
		case s.JSON:
			return printJSON(published)
		case published.Duplicate:
			note("The hub already had the id %s on %s, and stored nothing new.", m.ID, topic)
		default:
			hint("Sent %s to %s.", counted(len(m.Body), "byte"), topic)
		}
		return nil
	})
}

// A sentLine is a line of input whose message is on its way.
type sentLine struct {
	number int
	*client.Pending
}

// sendLines publishes lines without waiting between them, and stops at the first that fails.
func (s *sending) sendLines(ctx context.Context, c *client.Client, template client.Message) error {
	sent := make(chan sentLine, 1000)
	reading, stop := context.WithCancel(ctx)
	var reader errgroup.Group
	reader.Go(func() error {
		defer close(sent)
		return s.readLines(reading, c, template, sent)
	})

	err := s.confirm(ctx, sent)
	stop()
	return cmp.Or(err, reader.Wait())
}

func (s *sending) confirm(ctx context.Context, sent <-chan sentLine) error {
	confirmed, repeats := 0, 0
	for line := range sent {
		published, err := line.Wait(ctx)
		if err == nil && s.JSON {
			err = printJSON(published)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w (the hub has the lines before it, and may have some after it)", line.number, err)
		}
		if confirmed++; published.Duplicate {
			repeats++
		}
	}
	hint("Sent %s, of which the hub already had %d.", counted(confirmed, "message"), repeats)
	return nil
}

func (s *sending) readLines(ctx context.Context, c *client.Client, template client.Message, sent chan<- sentLine) error {
	lines := bufio.NewScanner(stdin(ctx))
	lines.Buffer(make([]byte, 64<<10), maxInputBytes)
	number := 1
	for ; lines.Scan() && ctx.Err() == nil; number++ {
		if s.Envelopes && len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		line := sentLine{number: number}
		m, err := s.lineMessage(template, lines.Bytes(), number)
		if err == nil {
			line.Pending, err = c.PublishAsync(ctx, m)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w (the hub has the lines before it)", number, err)
		}
		select {
		case sent <- line:
		case <-ctx.Done():
		}
	}
	if err := cmp.Or(context.Cause(ctx), lines.Err()); err != nil {
		return fmt.Errorf("reading line %d: %w (the hub has the lines before it)", number, err)
	}
	return nil
}

func (s *sending) lineMessage(m client.Message, line []byte, number int) (client.Message, error) {
	if s.Envelopes {
		var e envelope.Envelope
		if err := envelope.Parse(line, &e); err != nil {
			return m, err
		}
		e.Topic = cmp.Or(m.Topic, e.Topic)
		return e.Message()
	}
	if m.Body = line; m.ID != "" {
		m.ID += "-" + strconv.Itoa(number)
	}
	return m, nil
}
