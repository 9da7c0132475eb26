package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/client"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

type queueCreateCmd struct {
	Name          string            `arg:"" help:"A name for the queue, such as orders."`
	Topic         []string          `short:"t" sep:"none" placeholder:"FILTER" help:"Keep a copy of each message that matches. Repeat it for more."`
	Where         string            `placeholder:"CEL" help:"Keep only those for which this is true, such as 'body.total > 100'."`
	Lease         client.Duration   `placeholder:"DURATION" help:"How long a consumer has to settle a message (default 30s)."`
	MaxAttempts   int               `placeholder:"N" help:"Attempts before a message goes to NAME:dead (default 10)."`
	Retry         []client.Duration `placeholder:"DURATION" help:"The pauses between attempts, such as 1s,1m,1h."`
	TTL           client.Duration   `placeholder:"DURATION" help:"Move messages to NAME:dead at this age."`
	MaxMessages   int               `placeholder:"N" help:"Refuse new messages while it holds this many."`
	DropOldest    bool              `help:"At --max-messages, drop the oldest instead. It is counted, and not kept in NAME:dead."`
	Webhook       string            `placeholder:"URL" help:"Post each message to this address."`
	WebhookSecret string            `placeholder:"SECRET" env:"HUBBUB_WEBHOOK_SECRET" help:"Sign with this. Without it the hub makes one, and shows it once."`
	historyPoint  `embed:""`
	Replace       bool `help:"Go ahead even if the queue exists and would lose a topic or its webhook."`
	remote        `embed:""`
}

func (*queueCreateCmd) Help() string {
	return `Without --topic it gets only what is sent to it by name. If it exists, it keeps its messages, and settings that you leave out return to their defaults. Examples:

	hubbub queue create thumbnails --lease 5m
	hubbub queue create billing --topic 'orders/+/paid' --retry 1s,1m --since 1h`
}

func (cmd *queueCreateCmd) Run(ctx context.Context) error {
	settings := client.QueueSettings{
		Topics: cmd.Topic, Where: cmd.Where, Lease: cmd.Lease, MaxAttempts: cmd.MaxAttempts,
		Retry: cmd.Retry, TTL: cmd.TTL, MaxMessages: cmd.MaxMessages, Start: cmd.point(),
	}
	if cmd.DropOldest {
		settings.Overflow = envelope.OverflowDropOldest
	}
	if cmd.Webhook != "" {
		fields := envelope.AppendString([]byte(`{"url":`), cmd.Webhook)
		settings.Webhook = append(envelope.AppendField(fields, "secret", cmd.WebhookSecret), '}')
	}
	return cmd.with(func(c *client.Client) error {
		old, err := c.Queue(ctx, cmd.Name)
		existed := err == nil
		if !existed && !errors.Is(err, code.UnknownQueue) {
			return err
		}
		if lost := cmd.wouldLose(old); lost != "" && !cmd.Replace {
			return fmt.Errorf("the queue %s exists, and would lose %s; give that again, or add --replace", cmd.Name, lost)
		}
		q, err := c.PutQueue(ctx, cmd.Name, settings)
		if err != nil {
			return err
		}
		return cmd.show(q, func(t *table) {
			if existed {
				t.row("Replaced the settings of the queue " + q.Name + ".")
			} else {
				t.row("Created the queue " + q.Name + ".")
			}
			if secret := webhookOf(q).Secret; secret != "" {
				t.row("Its webhook is signed with this secret, which is not shown again: " + secret)
			}
		})
	})
}

// wouldLose names something without which messages would stop flowing through the old queue.
func (cmd *queueCreateCmd) wouldLose(old client.Queue) string {
	for _, topic := range old.Topics {
		if !slices.Contains(cmd.Topic, topic) {
			return "the topic " + topic
		}
	}
	if cmd.Webhook == "" && webhookOf(old).URL != "" {
		return "its webhook"
	}
	return ""
}
