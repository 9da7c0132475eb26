package main

import (
	"context"
	"errors"
	"time"

	"github.com/hubbub-mq/hubbub/transports/client"
)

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
	hubbub pub site/7/note 'two words'
	hubbub pub site/7/temp -- -5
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
