package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/transports/client"
)

// printing is the flags of a subcommand that prints messages as they come.
type printing struct {
	Verbose bool `short:"v" help:"Put each message's topic before its body, as on a terminal."`
	Null    bool `short:"0" help:"End each body with NUL instead of a newline, for xargs -0."`
	remote  `embed:""`
}

// print writes d at once: for a pipe its exact bytes, and for a terminal one harmless line.
func (p *printing) print(d client.Delivery) error {
	var line []byte
	switch {
	case p.JSON:
		return printJSON(d)
	case stdoutIsTerminal():
		line = fmt.Appendf(nil, "%s %s %s", d.Time.Local().Format(time.TimeOnly), safe(d.Topic), safe(string(d.Body)))
	case p.Verbose:
		line = fmt.Appendf(nil, "%s %s", safe(d.Topic), d.Body)
	default:
		line = d.Body
	}
	end := byte('\n')
	if p.Null {
		end = 0
	}
	_, err := os.Stdout.Write(append(line, end))
	return err
}

type subCmd struct {
	Filters      []string `arg:"" optional:"" sep:"none" help:"Topics or filters: + stands for one level and # for the rest. Quote them from the shell."`
	historyPoint `embed:""`
	Count        uint            `short:"n" placeholder:"N" help:"Stop after this many messages."`
	Timeout      client.Duration `placeholder:"DURATION" help:"Stop after this long. It is a failure if --count has not been reached."`
	Latest       bool            `help:"When the output falls behind, skip to the newest message of each topic."`
	printing     `embed:""`
}

func (*subCmd) Help() string {
	return `It prints retained values, then live messages, and resumes if the connection breaks. A pipe gets each body and a newline. Examples:

	hubbub sub '#'
	hubbub sub 'site/+/alarm' --since 1h --json | jq .body
	hubbub sub builds/done --count 1 --timeout 10m`
}

func (cmd *subCmd) Run(ctx context.Context) error {
	if len(cmd.Filters) == 0 {
		return errors.New("say what to listen to, in quotes, since a shell takes # for a comment: hubbub sub '#'")
	}
	for _, filter := range cmd.Filters {
		if name, ok := strings.CutPrefix(filter, client.QueueTopic("")); ok {
			return fmt.Errorf("a queue's messages must be acknowledged; use: hubbub queue receive %s --follow", safe(name))
		}
	}
	if cmd.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(cmd.Timeout))
		defer cancel()
	}
	return cmd.with(func(c *client.Client) error {
		var printed uint
		sub, first, err := cmd.subscribe(ctx, c)
		if err == nil {
			hint("Listening on %s. Ctrl-C stops.", strings.Join(cmd.Filters, ", "))
			printed, err = cmd.relay(ctx, sub, first)
		}
		switch {
		case errors.Is(ctx.Err(), context.DeadlineExceeded) && printed < cmd.Count:
			return fmt.Errorf("%d of %d messages came within %s", printed, cmd.Count, cmd.Timeout)
		case ctx.Err() != nil && sub != nil:
			hint("To go on from here, add --after %s", sub.Cursor())
			return nil
		}
		return err
	})
}

// subscribe also returns the message, if any, that it had to read to turn --since into a cursor.
func (cmd *subCmd) subscribe(ctx context.Context, c *client.Client) (*client.Subscription, []client.Delivery, error) {
	page := client.Page{Next: cmd.After}
	if since := cmd.Since.at; since != nil {
		var err error
		if page, err = c.History(ctx, client.HistoryQuery{Filters: cmd.Filters, Since: *since, Limit: 1}); err != nil {
			return nil, nil, err
		}
		if page.Gap {
			note("Warning: the hub's history does not reach back that far.")
		}
	}
	sub, err := c.Subscribe(ctx, client.SubscribeOptions{Filters: cmd.Filters, After: page.Next, LatestOnly: cmd.Latest})
	return sub, page.Messages, err
}

func (cmd *subCmd) relay(ctx context.Context, sub *client.Subscription, first []client.Delivery) (printed uint, err error) {
	for err == nil && (cmd.Count == 0 || printed < cmd.Count) {
		var d client.Delivery
		if len(first) > 0 {
			d, first = first[0], first[1:]
		} else {
			d, err = sub.Next(ctx)
		}
		switch {
		case errors.Is(err, client.ErrGap):
			note("Warning: %v.", err)
			err = nil
		case err == nil:
			printed, err = printed+1, cmd.print(d)
		}
	}
	return printed, err
}
