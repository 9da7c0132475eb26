package main

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"syscall"
	"time"

	"github.com/hubbub-mq/hubbub/transports/client"
)

type queueSendCmd struct {
	namedQueue `embed:""`
	sending    `embed:""`
}

func (*queueSendCmd) Help() string {
	return `Examples:

	hubbub queue send thumbnails photo-1.png --delay 10m
	ls *.png | hubbub queue send thumbnails --lines`
}

func (cmd *queueSendCmd) Run(ctx context.Context) error {
	return cmd.send(ctx, client.QueueTopic(cmd.Name), false, false)
}

type queueReceiveCmd struct {
	namedQueue `embed:""`
	Max        int             `short:"n" default:"1" help:"Take up to this many at a time, at most 1000."`
	Wait       client.Duration `default:"20s" help:"How long to wait for the first, up to 2m. It is a failure if none comes."`
	Follow     bool            `short:"f" help:"Go on until interrupted."`
	NoAck      bool            `help:"Leave them leased, and print JSON, whose receipts are for ack, release and reject."`
	Lease      client.Duration `placeholder:"DURATION" help:"How long they stay leased (default: the queue's)."`
	printing   `embed:""`
}

func (*queueReceiveCmd) Help() string {
	return `A message is acknowledged once it has been printed. To acknowledge only after your own work, use --no-ack. Examples:

	hubbub queue receive orders --follow --max 100 >> orders.log
	job=$(hubbub queue receive orders --no-ack) && ./process "$job" &&
	    hubbub queue ack "$(echo "$job" | jq -r .receipt)"`
}

func (cmd *queueReceiveCmd) Run(ctx context.Context) error {
	options := client.ReceiveOptions{Max: cmd.Max, Wait: time.Duration(cmd.Wait), Lease: time.Duration(cmd.Lease)}
	switch {
	case cmd.Max < 1:
		return errors.New("--max must be at least 1; to look without taking, use `hubbub queue peek`")
	case cmd.Follow:
		options.Wait = max(options.Wait, time.Second)
	}
	cmd.JSON = cmd.JSON || cmd.NoAck
	signal.Ignore(syscall.SIGPIPE) // when the reader leaves, live on to release what it did not get

	return cmd.with(func(c *client.Client) error {
		for {
			messages, err := c.Receive(ctx, cmd.Name, options)
			switch {
			case err != nil && cmd.Follow && ctx.Err() != nil:
				return nil
			case err != nil:
				return err
			case len(messages) == 0 && !cmd.Follow:
				return fmt.Errorf("no message came within %s; `hubbub queue show %s` says what the queue holds", cmd.Wait, cmd.Name)
			}
			// An interrupt must not come between printing and acknowledging.
			if err := cmd.take(context.WithoutCancel(ctx), c, messages); err != nil || !cmd.Follow {
				return err
			}
		}
	})
}

func (cmd *queueReceiveCmd) take(ctx context.Context, c *client.Client, messages []client.Delivery) error {
	for _, d := range messages {
		if err := cmd.print(d); err != nil {
			return errors.Join(err, c.ReleaseAfter(ctx, 0, messages...))
		}
	}
	if cmd.NoAck {
		return nil
	}
	return c.Ack(ctx, messages...)
}

// settling is what ack, release and reject share.
type settling struct {
	Receipts []string `arg:"" sep:"none" help:"Receipts, as 'receive --no-ack' prints them."`
	remote   `embed:""`
}

func (s *settling) settle(done string, call func(*client.Client, []client.Delivery) error) error {
	messages := make([]client.Delivery, len(s.Receipts))
	for i, receipt := range s.Receipts {
		messages[i].Receipt = receipt
	}
	return s.with(func(c *client.Client) error {
		if err := call(c, messages); err != nil {
			return err
		}
		return s.report(struct{}{}, "%s %s.", done, counted(len(messages), "message"))
	})
}

type queueAckCmd struct {
	settling `embed:""`
}

func (cmd *queueAckCmd) Run(ctx context.Context) error {
	return cmd.settle("Acknowledged", func(c *client.Client, messages []client.Delivery) error {
		return c.Ack(ctx, messages...)
	})
}

type queueReleaseCmd struct {
	settling `embed:""`
	Delay    *client.Duration `placeholder:"DURATION" help:"How long until the next attempt (default: the queue's retry schedule)."`
}

func (cmd *queueReleaseCmd) Run(ctx context.Context) error {
	return cmd.settle("Released", func(c *client.Client, messages []client.Delivery) error {
		if cmd.Delay == nil {
			return c.Release(ctx, messages...)
		}
		return c.ReleaseAfter(ctx, time.Duration(*cmd.Delay), messages...)
	})
}

type queueRejectCmd struct {
	settling    `embed:""`
	Description string `placeholder:"TEXT" help:"What is wrong with them, for whoever looks at NAME:invalid."`
}

func (cmd *queueRejectCmd) Run(ctx context.Context) error {
	return cmd.settle("Rejected", func(c *client.Client, messages []client.Delivery) error {
		return c.Reject(ctx, cmd.Description, messages...)
	})
}

type queuePeekCmd struct {
	namedQueue `embed:""`
	Limit      int    `short:"n" default:"20" help:"Show up to this many, at most 1000."`
	After      string `placeholder:"CURSOR" help:"Start after this message."`
	remote     `embed:""`
}

func (cmd *queuePeekCmd) Run(ctx context.Context) error {
	return cmd.with(func(c *client.Client) error {
		page, err := c.Peek(ctx, cmd.Name, cmd.After, cmd.Limit)
		if err != nil {
			return err
		}
		if err := cmd.print(page.Messages); err != nil {
			return err
		}
		if page.More {
			note("There are more. To see them, add --after %s", page.Next)
		}
		return nil
	})
}

func (cmd *queuePeekCmd) print(messages []client.Delivery) error {
	switch {
	case cmd.JSON:
		for _, d := range messages {
			if err := printJSON(d); err != nil {
				return err
			}
		}
		return nil
	case len(messages) == 0:
		note("There are no messages in %s.", cmd.Name)
		return nil
	}
	return cmd.show(nil, func(t *table) {
		if !isSideQueue(cmd.Name) {
			t.row("ID", "TIME", "TOPIC", "KEY", "BODY")
			for _, d := range messages {
				t.row(d.ID, d.Time, d.Topic, d.Key, excerpt(string(d.Body)))
			}
			return
		}
		t.row("ID", "TIME", "TOPIC", "ATTEMPTS", "REASON", "DESCRIPTION", "BODY")
		for _, d := range messages {
			t.row(d.ID, d.Time, d.Topic, d.Attempts, d.Reason, excerpt(d.Description), excerpt(string(d.Body)))
		}
	})
}
