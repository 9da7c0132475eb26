package main

import (
	"context"
	"errors"
	"strings"

	"github.com/hubbub-mq/hubbub/transports/client"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// change makes a call that has no answer, and reports it.
func (r *remote) change(ctx context.Context, call func(*client.Client, context.Context, string) error, name, format string) error {
	return r.with(func(c *client.Client) error {
		if err := call(c, ctx, name); err != nil {
			return err
		}
		return r.report(struct{}{}, format, name)
	})
}

type queuePauseCmd struct {
	namedQueue `embed:""`
	remote     `embed:""`
}

func (cmd *queuePauseCmd) Run(ctx context.Context) error {
	return cmd.change(ctx, (*client.Client).PauseQueue, cmd.Name, "Paused %[1]s. To go on: hubbub queue resume %[1]s")
}

type queueResumeCmd struct {
	namedQueue `embed:""`
	remote     `embed:""`
}

func (cmd *queueResumeCmd) Run(ctx context.Context) error {
	return cmd.change(ctx, (*client.Client).ResumeQueue, cmd.Name, "Resumed %s.")
}

type queueDeleteCmd struct {
	namedQueue `embed:""`
	consent    `embed:""`
	remote     `embed:""`
}

func (cmd *queueDeleteCmd) Run(ctx context.Context) error {
	if err := cmd.ask(ctx, "Delete the queue %s and all its messages, the dead and the invalid too?", cmd.Name); err != nil {
		return err
	}
	return cmd.change(ctx, (*client.Client).DeleteQueue, cmd.Name, "Deleted the queue %s.")
}

type queuePurgeCmd struct {
	namedQueue `embed:""`
	consent    `embed:""`
	remote     `embed:""`
}

func (cmd *queuePurgeCmd) Run(ctx context.Context) error {
	if err := cmd.ask(ctx, "Drop every message in the queue %s?", cmd.Name); err != nil {
		return err
	}
	return cmd.with(func(c *client.Client) error {
		n, err := c.PurgeQueue(ctx, cmd.Name)
		if err != nil {
			return err
		}
		return cmd.report(envelope.Purged{Purged: n}, "Dropped %s from %s.", counted(n, "message"), cmd.Name)
	})
}

type queueRedriveCmd struct {
	Name   string   `arg:"" help:"NAME:dead or NAME:invalid. A plain NAME stands for NAME:dead."`
	ID     []string `sep:"none" xor:"only" help:"Move only the message with this id. Repeat it for more."`
	Cursor []string `sep:"none" xor:"only" help:"Move only the message at this cursor. Repeat it for more."`
	remote `embed:""`
}

func (*queueRedriveCmd) Help() string {
	return `They go to that queue alone, with fresh attempts. To see why they failed first:

	hubbub queue peek orders:dead
	hubbub queue redrive orders:dead`
}

func (cmd *queueRedriveCmd) Run(ctx context.Context) error {
	from := cmd.Name
	if !isSideQueue(from) {
		from += ":dead"
	}
	return cmd.with(func(c *client.Client) error {
		n, err := c.Redrive(ctx, from, client.Selection{IDs: cmd.ID, Cursors: cmd.Cursor})
		if err != nil {
			return err
		}
		return cmd.report(envelope.Redriven{Redriven: n}, "Moved %s back from %s.", counted(n, "message"), from)
	})
}

func isSideQueue(name string) bool {
	return strings.HasSuffix(name, ":dead") || strings.HasSuffix(name, ":invalid")
}

type queueRewindCmd struct {
	namedQueue   `embed:""`
	historyPoint `embed:""`
	All          bool `xor:"point" help:"Start at the beginning of the history."`
	remote       `embed:""`
}

func (*queueRewindCmd) Help() string {
	return `What the history holds on the queue's topics, or was sent to it by name, is owed again, even if it was acknowledged. Example:

	hubbub queue rewind billing --since 2h`
}

func (cmd *queueRewindCmd) Run(ctx context.Context) error {
	to := cmd.point()
	if cmd.All {
		to = &client.Point{}
	}
	if to == nil {
		return errors.New("say how far to rewind: --since 2h, --after CURSOR or --all")
	}
	return cmd.with(func(c *client.Client) error {
		n, err := c.Rewind(ctx, cmd.Name, *to)
		if err != nil {
			return err
		}
		return cmd.report(envelope.Rewound{Added: n}, "Added %s to %s.", counted(n, "message"), cmd.Name)
	})
}
