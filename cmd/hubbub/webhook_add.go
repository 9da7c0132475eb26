package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/client"
	"github.com/hubbub-mq/hubbub/transports/webhook"
)

type webhookAddCmd struct {
	Name     string   `arg:"" help:"The queue, such as billing."`
	Endpoint string   `arg:"" name:"url" help:"Where to post."`
	Topic    []string `short:"t" sep:"none" placeholder:"FILTER" help:"Deliver each message that matches. Repeat it for more."`
	Where    string   `placeholder:"CEL" help:"Deliver only those for which this is true."`

	Secret         string   `env:"HUBBUB_WEBHOOK_SECRET" help:"Sign with this. Without it the hub makes one, and shows it once."`
	Rotate         bool     `help:"Take a new secret, and go on signing with the old one too."`
	PreviousSecret *string  `placeholder:"SECRET" help:"Sign with this too. An empty one ends a rotation."`
	Header         []string `short:"H" sep:"none" placeholder:"'NAME: VALUE'" help:"Send this header. Repeat it for more."`

	Format      webhook.Format    `help:"raw (default), envelope, cloudevents-binary or cloudevents-structured."`
	Batch       int               `placeholder:"N" help:"Send up to this many envelopes in one request."`
	Timeout     client.Duration   `placeholder:"DURATION" help:"How long a request may take (default 15s)."`
	Concurrency int               `placeholder:"N" help:"Requests in flight at once (default 16)."`
	Rate        float64           `placeholder:"N" help:"Requests per second at most."`
	Origin      string            `placeholder:"HOST" help:"First ask for consent under this name, by the CloudEvents handshake."`
	Retry       []client.Duration `placeholder:"DURATION" help:"The pauses between attempts, such as 1s,1m,1h (default: three days' worth)."`
	MaxAttempts int               `placeholder:"N" help:"Attempts before a message goes to NAME:dead."`
	remote      `embed:""`
}

func (*webhookAddCmd) Help() string {
	return "If the queue exists, it keeps its messages and the settings that you leave out."
}

func (cmd *webhookAddCmd) Run(ctx context.Context) error {
	return cmd.with(func(c *client.Client) error {
		old, err := c.Queue(ctx, cmd.Name)
		if err != nil && !errors.Is(err, code.UnknownQueue) {
			return err
		}
		settings, err := cmd.over(old.QueueSettings)
		if err != nil {
			return err
		}
		q, err := c.PutQueue(ctx, cmd.Name, settings)
		if err != nil {
			return err
		}
		return cmd.show(q, func(t *table) {
			t.row("The queue " + q.Name + " now posts to " + webhookOf(q).URL)
			if secret := webhookOf(q).Secret; secret != "" {
				t.row("Verify deliveries with this secret, which is not shown again: " + secret)
			}
			if len(q.Topics) == 0 {
				t.row("With no --topic, it gets only what is sent to $queue/" + q.Name + ".")
			}
		})
	})
}

// over lays the flags that were given over a queue's settings.
func (cmd *webhookAddCmd) over(q client.QueueSettings) (client.QueueSettings, error) {
	var old webhook.Options
	if len(q.Webhook) == 0 {
		q.Retry, q.MaxAttempts = nil, 0 // a webhook has defaults of its own
	} else if err := json.Unmarshal(q.Webhook, &old); err != nil {
		return q, err
	}
	if len(cmd.Topic) > 0 {
		q.Topics = cmd.Topic
	}
	if len(cmd.Retry) > 0 {
		q.Retry = cmd.Retry
	}
	q.Where, q.MaxAttempts = cmp.Or(cmd.Where, q.Where), cmp.Or(cmd.MaxAttempts, q.MaxAttempts)
	if cmd.Format != "" || cmd.Batch > 0 {
		old.Format, old.Batch = cmd.Format, cmd.Batch // the two go together
	}

	settings := webhook.Settings{
		URL: cmd.Endpoint, Secret: cmd.Secret, PreviousSecret: cmd.PreviousSecret, Rotate: cmd.Rotate,
		Options: webhook.Options{
			Format: old.Format, Batch: cmp.Or(cmd.Batch, old.Batch), Timeout: cmp.Or(cmd.Timeout, old.Timeout),
			Concurrency: cmp.Or(cmd.Concurrency, old.Concurrency), Rate: cmp.Or(cmd.Rate, old.Rate), Origin: cmp.Or(cmd.Origin, old.Origin),
		},
	}
	if len(cmd.Header) > 0 {
		settings.Headers = map[string]string{}
	}
	for _, flag := range cmd.Header {
		header, err := parseHeader(flag)
		if err != nil {
			return q, err
		}
		settings.Headers[header.Name] = strings.TrimSpace(header.Value)
	}
	var err error
	q.Webhook, err = json.Marshal(settings)
	return q, err
}
