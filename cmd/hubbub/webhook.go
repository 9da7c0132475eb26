package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/hubbub-mq/hubbub/transports/webhook"
)

type webhookCmd struct {
	Add      webhookAddCmd      `cmd:"" help:"Post a queue's messages to a URL, creating the queue if need be."`
	List     webhookListCmd     `cmd:"" help:"List the webhooks and how they fare."`
	Attempts webhookAttemptsCmd `cmd:"" help:"Show a webhook's recent requests."`
	Test     webhookTestCmd     `cmd:"" help:"Send a webhook a test message, and show its answer."`
}

func (*webhookCmd) Help() string {
	return `A webhook is a queue with a URL: pause, redrive and delete it with 'hubbub queue'. To try one, run 'hubbub listen', and then:

	hubbub webhook add billing http://127.0.0.1:9000/ --topic 'orders/#'
	hubbub pub orders/new 'two teas'`
}

type webhookListCmd struct {
	remote `embed:""`
}

func (cmd *webhookListCmd) Run(ctx context.Context) error {
	var list webhook.List
	if err := cmd.get(ctx, "/v1/webhooks", &list); err != nil {
		return err
	}
	if len(list.Webhooks) == 0 && !cmd.JSON {
		note("There are no webhooks. To make one: hubbub webhook add NAME URL --topic FILTER")
		return nil
	}
	return cmd.show(list, func(t *table) {
		t.row("NAME", "URL", "STATE", "BACKLOG", "DEAD", "INVALID", "NEXT TRY", "LAST ERROR")
		for _, w := range list.Webhooks {
			state := "running"
			if w.Paused {
				state = "paused"
			} else if w.Breaker == webhook.BreakerOpen {
				state = "down"
			}
			t.row(w.Name, w.URL, state, w.Backlog, w.Dead, w.Invalid, w.NextTry, w.LastError)
		}
	})
}

// namedWebhook is the arguments of a subcommand about one webhook.
type namedWebhook struct {
	Name   string `arg:"" help:"The webhook's queue."`
	remote `embed:""`
}

func (w *namedWebhook) path() string { return "/v1/webhooks/" + url.PathEscape(w.Name) }

type webhookAttemptsCmd struct {
	namedWebhook `embed:""`
}

func (cmd *webhookAttemptsCmd) Run(ctx context.Context) error {
	var log webhook.Attempts
	if err := cmd.get(ctx, cmd.path()+"/attempts", &log); err != nil {
		return err
	}
	return cmd.show(log, attemptRows(log.Attempts...))
}

type webhookTestCmd struct {
	namedWebhook `embed:""`
}

func (cmd *webhookTestCmd) Run(ctx context.Context) error {
	var attempt webhook.Attempt
	if err := cmd.call(ctx, http.MethodPost, cmd.path()+"/test", nil, &attempt); err != nil {
		return err
	}
	if err := cmd.show(attempt, attemptRows(attempt)); err != nil || attempt.Outcome == webhook.Delivered {
		return err
	}
	return errors.New("the endpoint did not accept the test")
}

func attemptRows(attempts ...webhook.Attempt) func(*table) {
	return func(t *table) {
		t.row("TIME", "OUTCOME", "STATUS", "TOOK", "ATTEMPT", "TOPIC", "RESPONSE")
		for _, a := range attempts {
			t.row(a.Time, a.Outcome, unlessZero(a.Status), fmt.Sprintf("%.1fms", a.Millis), a.Attempt, a.Topic,
				cmp.Or(a.Error, fmt.Sprintf("%.80s", strings.TrimSpace(a.Response))))
		}
	}
}
