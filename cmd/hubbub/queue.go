package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/transports/client"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

type queueCmd struct {
	Create  queueCreateCmd  `cmd:"" help:"Create a queue, or replace its settings."`
	List    queueListCmd    `cmd:"" help:"List the queues and what they hold."`
	Show    queueShowCmd    `cmd:"" help:"Show a queue's settings and counts."`
	Send    queueSendCmd    `cmd:"" help:"Send a message to one queue alone."`
	Receive queueReceiveCmd `cmd:"" help:"Take messages, print them and acknowledge them."`
	Ack     queueAckCmd     `cmd:"" help:"Mark messages from 'receive --no-ack' as done."`
	Release queueReleaseCmd `cmd:"" help:"Give such messages back, to be tried again."`
	Reject  queueRejectCmd  `cmd:"" help:"Move such messages to NAME:invalid."`
	Peek    queuePeekCmd    `cmd:"" help:"Look at messages without taking them."`
	Redrive queueRedriveCmd `cmd:"" help:"Move dead or invalid messages back to their queue."`
	Pause   queuePauseCmd   `cmd:"" help:"Stop handing out messages, and go on taking them in."`
	Resume  queueResumeCmd  `cmd:"" help:"Hand out messages again."`
	Rewind  queueRewindCmd  `cmd:"" help:"Add messages from the history again."`
	Purge   queuePurgeCmd   `cmd:"" help:"Drop a queue's messages."`
	Delete  queueDeleteCmd  `cmd:"" help:"Delete a queue and all its messages."`
}

func (*queueCmd) Help() string {
	return `A queue keeps each message until a consumer acknowledges it. To try one:

	hubbub queue create orders --topic 'orders/#'
	hubbub pub orders/new 'two teas'
	hubbub queue receive orders`
}

// namedQueue is the argument of a subcommand about one queue.
type namedQueue struct {
	Name string `arg:"" help:"The queue. NAME:dead and NAME:invalid hold what failed in it."`
}

func (q namedQueue) Validate() error {
	if q.Name == "" {
		return errors.New("name a queue; `hubbub queue list` shows them")
	}
	return nil
}

func webhookOf(q client.Queue) (webhook struct{ URL, Secret string }) {
	_ = json.Unmarshal(q.Webhook, &webhook) // fails if there is none
	return webhook
}

type queueListCmd struct {
	remote `embed:""`
}

func (cmd *queueListCmd) Run(ctx context.Context) error {
	return cmd.with(func(c *client.Client) error {
		queues, err := c.Queues(ctx)
		if err != nil {
			return err
		}
		if len(queues) == 0 && !cmd.JSON {
			note("There are no queues. To make one: hubbub queue create NAME --topic FILTER")
			return nil
		}
		return cmd.show(envelope.Queues{Queues: queues}, func(t *table) {
			t.row("NAME", "READY", "LEASED", "DELAYED", "DEAD", "INVALID", "CONSUMERS", "OLDEST", "STATE", "TOPICS")
			for _, q := range queues {
				t.row(q.Name, q.Ready, q.Leased, q.Delayed, q.Dead, q.Invalid, q.Consumers, oldest(q), queueState(q), q.Topics)
			}
		})
	})
}

func queueState(q client.Queue) string {
	if q.Paused {
		return "paused"
	}
	return "running"
}

func oldest(q client.Queue) any {
	if q.OldestAge == 0 {
		return ""
	}
	return client.Duration(time.Duration(q.OldestAge).Round(time.Second))
}

type queueShowCmd struct {
	namedQueue `embed:""`
	remote     `embed:""`
}

func (cmd *queueShowCmd) Run(ctx context.Context) error {
	return cmd.with(func(c *client.Client) error {
		q, err := c.Queue(ctx, cmd.Name)
		if err != nil {
			return err
		}
		return cmd.show(q, func(t *table) {
			t.row("Name", q.Name)
			t.row("State", queueState(q))
			t.row("Topics", q.Topics)
			t.row("Where", q.Where)
			t.row("Lease", q.Lease)
			t.row("Max attempts", unlessZero(q.MaxAttempts))
			t.row("Retry", strings.Trim(fmt.Sprint(q.Retry), "[]"))
			t.row("TTL", unlessZero(q.TTL))
			t.row("Max messages", unlessZero(q.MaxMessages))
			t.row("Overflow", q.Overflow)
			t.row("Webhook", webhookOf(q).URL)
			t.row("Consumers", q.Consumers)
			t.row("Now", fmt.Sprintf("%d ready, %d leased, %d delayed, %d dead, %d invalid", q.Ready, q.Leased, q.Delayed, q.Dead, q.Invalid))
			t.row("Oldest", oldest(q))
			all := q.Totals
			t.row("In all", fmt.Sprintf("%d added, %d acked, %d dead, %d invalid, %d dropped, %d filter errors",
				all.Added, all.Acked, all.Dead, all.Invalid, all.Dropped, all.FilterErrors))
		})
	})
}
