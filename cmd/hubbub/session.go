package main

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/hubbub-mq/hubbub/transports/envelope"
)

type sessionCmd struct {
	List       sessionListCmd       `cmd:"" help:"List MQTT sessions, connected or not."`
	Disconnect sessionDisconnectCmd `cmd:"" help:"Close a client's connection. Its session stays, and it may come back."`
	Delete     sessionDeleteCmd     `cmd:"" help:"Delete a session, with its subscriptions and the messages that it is owed."`
}

func (*sessionCmd) Help() string {
	return `A session is what the hub keeps for an MQTT client, also while it is away. Example:

	hubbub session list --search sensor-`
}

type sessionListCmd struct {
	Search string `placeholder:"TEXT" help:"List only those whose client id holds this text."`
	Limit  int    `short:"n" default:"100" help:"List up to this many, at most 1000."`
	After  string `placeholder:"CLIENT-ID" help:"Start after this one."`
	remote `embed:""`
}

func (cmd *sessionListCmd) Run(ctx context.Context) error {
	var page struct {
		Sessions []envelope.Session `json:"sessions"`
		Next     string             `json:"next,omitempty"`
		More     bool               `json:"more"`
	}
	query := url.Values{"search": {cmd.Search}, "after": {cmd.After}, "limit": {strconv.Itoa(cmd.Limit)}}
	if err := cmd.get(ctx, "/v1/sessions?"+query.Encode(), &page); err != nil {
		return err
	}
	if len(page.Sessions) == 0 && !cmd.JSON {
		note("No session was found. An MQTT client makes one when it connects.")
		return nil
	}
	err := cmd.show(page, func(t *table) {
		t.row("CLIENT ID", "CONNECTED", "PERSISTENT", "SINCE", "OWED", "OWNER", "ADDRESS", "FILTERS")
		for _, s := range page.Sessions {
			t.row(s.ClientID, s.Connected, s.Persistent, s.Since, s.Owed, s.Owner, s.Address, s.Filters)
		}
	})
	if page.More {
		note("There are more. To see them, add --after %q", page.Next)
	}
	return err
}

type namedSession struct {
	ClientID string `arg:"" help:"The MQTT client id, as 'session list' shows it."`
}

func (s namedSession) path() string { return "/v1/sessions/" + url.PathEscape(s.ClientID) }

type sessionDisconnectCmd struct {
	namedSession `embed:""`
	remote       `embed:""`
}

func (cmd *sessionDisconnectCmd) Run(ctx context.Context) error {
	return cmd.act(ctx, http.MethodPost, cmd.path()+"/disconnect", "Disconnected "+cmd.ClientID+".")
}

type sessionDeleteCmd struct {
	namedSession `embed:""`
	consent      `embed:""`
	remote       `embed:""`
}

func (cmd *sessionDeleteCmd) Run(ctx context.Context) error {
	if err := cmd.ask(ctx, "Delete the session of %s and the messages that it is owed?", cmd.ClientID); err != nil {
		return err
	}
	return cmd.act(ctx, http.MethodDelete, cmd.path(), "Deleted the session of "+cmd.ClientID+".")
}
