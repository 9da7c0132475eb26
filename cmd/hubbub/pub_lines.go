package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/hubbub-mq/hubbub/transports/client"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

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
