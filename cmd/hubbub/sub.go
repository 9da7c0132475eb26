package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/hubbub-mq/hubbub/transports/client"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// listening is the flags of a subcommand that prints messages as they come.
type listening struct {
	Verbose bool `short:"v" help:"Put each message's topic before its body, as on a terminal."`
	Null    bool `short:"0" help:"End each body with NUL instead of a newline, for xargs -0."`
	remote  `embed:""`
}

var stdoutIsTerminal = sync.OnceValue(func() bool { return isTerminal(os.Stdout) })

// print writes d at once: for a pipe its exact bytes, and for a terminal one harmless line.
func (l *listening) print(d client.Delivery) error {
	var line []byte
	switch {
	case l.JSON:
		return printJSON(d)
	case stdoutIsTerminal():
		line = fmt.Appendf(nil, "%s %s %s", d.Time.Local().Format(time.TimeOnly), safe(d.Topic), safe(string(d.Body)))
	case l.Verbose:
		line = fmt.Appendf(nil, "%s %s", safe(d.Topic), d.Body)
	default:
		line = d.Body
	}
	end := byte('\n')
	if l.Null {
		end = 0
	}
	_, err := os.Stdout.Write(append(line, end))
	return err
}

// A moment is a flag that holds a time, or how long ago.
type moment struct{ at *time.Time }

func (m *moment) UnmarshalText(text []byte) error {
	at, err := time.Parse(time.RFC3339, string(text))
	if ago, durationErr := envelope.ParseDuration(string(text)); durationErr == nil {
		at, err = time.Now().Add(-ago), nil
	}
	if err != nil {
		return fmt.Errorf("%q is neither how long ago, such as 10m or 2d, nor a time, such as 2027-01-31T09:00:00Z", text)
	}
	m.at = &at
	return nil
}

// historyPoint is the flags that name a place in the history.
type historyPoint struct {
	After string `xor:"point" placeholder:"CURSOR" help:"Start in the history, after this cursor."`
	Since moment `xor:"point" placeholder:"WHEN" help:"Start in the history, this long ago (10m, 2d) or at this time (2027-01-31T09:00:00Z)."`
}

// point returns nil if neither flag was given.
func (p historyPoint) point() *client.Point {
	if p.After == "" && p.Since.at == nil {
		return nil
	}
	return &client.Point{After: p.After, Since: p.Since.at}
}

type subCmd struct {
	Filters      []string `arg:"" sep:"none" help:"Topics or filters: + stands for one level and # for the rest. Quote them from the shell."`
	historyPoint `embed:""`
	Count        uint            `short:"n" placeholder:"N" help:"Stop after this many messages."`
	Timeout      client.Duration `placeholder:"DURATION" help:"Stop after this long. It is a failure if --count has not been reached."`
	Latest       bool            `help:"When the output falls behind, skip to the newest message of each topic."`
	listening    `embed:""`
}

func (*subCmd) Help() string {
	return `It prints retained values, then live messages, and resumes if the connection breaks. A pipe gets each body and a newline. Examples:

	hubbub sub '#'
	hubbub sub 'site/+/alarm' --since 1h --json | jq .body
	hubbub sub builds/done --count 1 --timeout 10m`
}

func (cmd *subCmd) Run(ctx context.Context) error {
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
