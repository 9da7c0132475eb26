package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/hubbub-mq/hubbub/transports/client"
)

type requestCmd struct {
	Topic        string `arg:"" help:"Where the responder listens: a topic, or '$queue/NAME'."`
	messageFlags `embed:""`
	Timeout      client.Duration `default:"10s" help:"How long to wait for the reply, up to 2m."`
	remote       `embed:""`
}

func (*requestCmd) Help() string {
	return `A responder publishes to the request's reply_to, and copies its correlation_id. A pipe gets the reply's exact bytes. Example:

	hubbub request price/quote ACME --timeout 5s`
}

func (cmd *requestCmd) Run(ctx context.Context) error {
	timeout := time.Duration(cmd.Timeout)
	if timeout <= 0 || timeout > 2*time.Minute {
		return errors.New("--timeout must be above zero and at most 2m; for slower work, use `hubbub pub --reply-to '$queue/NAME'`")
	}
	m, err := cmd.message(cmd.Topic)
	if err != nil {
		return err
	}
	if m.Body, err = cmd.body(ctx); err != nil {
		return err
	}
	return cmd.with(func(c *client.Client) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		reply, err := c.Request(ctx, m)
		switch {
		case err != nil:
			return err
		case cmd.JSON || stdoutIsTerminal():
			return cmd.report(reply, "%s", reply.Body)
		}
		_, err = os.Stdout.Write(reply.Body)
		return err
	})
}
