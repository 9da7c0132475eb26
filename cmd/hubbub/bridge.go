package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/hubbub-mq/hubbub/transports/bridge"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
	"github.com/hubbub-mq/hubbub/transports/client"
)

type bridgeCmd struct {
	Add    bridgeAddCmd    `cmd:"" help:"Create a bridge, or replace its settings and keep its messages."`
	List   bridgeListCmd   `cmd:"" help:"List the bridges and how they fare."`
	Show   bridgeShowCmd   `cmd:"" help:"Show one bridge."`
	Delete bridgeDeleteCmd `cmd:"" help:"Delete a bridge and the messages that wait for it."`
}

func (*bridgeCmd) Help() string {
	return `A bridge is a queue with a remote end: peek, pause, purge and redrive it as the queue bridge:NAME. Example:

	hubbub bridge add cloud https://hub.example.com --remote-token "$KEY" --out 'sensors/#' --in 'commands/#' --remote-prefix site/7/`
}

type namedBridge struct {
	Name   string `arg:"" help:"The bridge's name."`
	remote `embed:""`
}

func (b *namedBridge) path() string { return "/v1/bridges/" + url.PathEscape(b.Name) }

type bridgeAddCmd struct {
	namedBridge `embed:""`
	FarSide     string   `arg:"" name:"url" help:"Another hub's http(s)://, or a broker's mqtt(s):// or amqp(s)://."`
	Out         []string `sep:"none" placeholder:"FILTER" help:"Send each message that matches. Repeat it for more."`
	In          []string `sep:"none" placeholder:"FILTER" help:"Fetch each message that matches. Repeat it for more."`

	LocalPrefix       string `placeholder:"PREFIX/" help:"What starts those topics here."`
	RemotePrefix      string `placeholder:"PREFIX/" help:"What starts them on the far side."`
	RemoteQueue       string `placeholder:"NAME" help:"Send into this queue of the other hub, not to topics."`
	ClientID          string `placeholder:"ID" help:"The name under which the far side keeps what waits for this hub."`
	MaxBytesPerSecond int    `placeholder:"N" help:"Cap the bandwidth."`
	MQTTVersion       string `name:"mqtt-version" placeholder:"VERSION" help:"5 (default) or 3.1.1."`
	Target            string `placeholder:"ADDRESS" help:"The AMQP address to send to (default /exchanges/amq.topic/{topic})."`
	Source            string `placeholder:"ADDRESS" help:"The AMQP address to receive from."`

	RemoteUsername string               `placeholder:"NAME" help:"The user on the far side."`
	RemoteToken    string               `env:"HUBBUB_REMOTE_TOKEN" placeholder:"TOKEN" help:"The key, token or password for the far side."`
	RemoteCA       kong.FileContentFlag `name:"remote-ca" placeholder:"FILE" help:"Trust the far side by the authorities in this PEM file."`
	RemoteCert     kong.FileContentFlag `placeholder:"FILE" help:"Present this PEM certificate to the far side."`
	RemoteCertKey  kong.FileContentFlag `placeholder:"FILE" help:"Its private key, if that is not in the same file."`
}

func (cmd *bridgeAddCmd) Run(ctx context.Context) error {
	settings := bridge.Settings{
		Options: link.Options{
			URL: cmd.FarSide, Out: cmd.Out, In: cmd.In, LocalPrefix: cmd.LocalPrefix, RemotePrefix: cmd.RemotePrefix, RemoteQueue: cmd.RemoteQueue,
			ClientID: cmd.ClientID, MaxBytesPerSecond: cmd.MaxBytesPerSecond, MQTTVersion: cmd.MQTTVersion, Target: cmd.Target, Source: cmd.Source,
		},
		Credentials: link.Credentials{
			Username: cmd.RemoteUsername, Token: strings.TrimSpace(cmd.RemoteToken),
			CA: string(cmd.RemoteCA), Cert: string(cmd.RemoteCert), CertKey: cmp.Or(string(cmd.RemoteCertKey), string(cmd.RemoteCert)),
		},
	}
	return cmd.with(func(c *client.Client) error {
		var b bridge.Description
		if err := c.Do(ctx, http.MethodPut, cmd.path(), settings, &b); err != nil {
			return err
		}
		return cmd.report(b, "The bridge %s leads to %s. `hubbub bridge show %[1]s` says how it fares.", b.Name, b.URL)
	})
}

type bridgeListCmd struct {
	remote `embed:""`
}

func (cmd *bridgeListCmd) Run(ctx context.Context) error {
	var list bridge.List
	if err := cmd.get(ctx, "/v1/bridges", &list); err != nil {
		return err
	}
	if len(list.Bridges) == 0 && !cmd.JSON {
		note("There are no bridges. To make one: hubbub bridge add NAME URL --out FILTER")
		return nil
	}
	err := cmd.show(list, func(t *table) {
		t.row("NAME", "URL", "STATE", "BACKLOG", "OLDEST", "INVALID", "LAST ERROR")
		for _, b := range list.Bridges {
			t.row(b.Name, cmp.Or(b.URL, string(b.Kind)), bridgeState(b), b.Backlog, b.OldestAge, b.Invalid, datedError(b))
		}
	})
	for _, b := range list.Bridges {
		if b.Notice != "" && !cmd.JSON {
			note("Notice on %s, %s.", b.Name, b.Notice)
		}
	}
	return err
}

// datedError says when the error of a connected bridge was, as it may be long past.
func datedError(b bridge.Description) string {
	if b.State != link.Connected || b.LastErrorTime == nil {
		return b.LastError
	}
	return fmt.Sprintf("%s ago: %s", max(time.Since(*b.LastErrorTime), 0).Round(time.Second), b.LastError)
}

func bridgeState(b bridge.Description) string {
	if b.Paused {
		return string(b.State) + ", paused"
	}
	return string(b.State)
}

type bridgeShowCmd struct {
	namedBridge `embed:""`
}

func (cmd *bridgeShowCmd) Run(ctx context.Context) error {
	var b bridge.Description
	if err := cmd.get(ctx, cmd.path(), &b); err != nil {
		return err
	}
	return cmd.show(b, func(t *table) {
		t.row("url", cmp.Or(b.URL, string(b.Kind)))
		t.row("out", b.Out)
		t.row("in", b.In)
		for _, setting := range [][2]string{
			{"local prefix", b.LocalPrefix}, {"remote prefix", b.RemotePrefix}, {"remote queue", b.RemoteQueue}, {"client id", b.ClientID},
			{"MQTT version", b.MQTTVersion}, {"target", b.Target}, {"source", b.Source}, {"notice", b.Notice},
		} {
			if setting[1] != "" {
				t.row(setting[0], setting[1])
			}
		}
		t.row("bytes a second", unlessZero(b.MaxBytesPerSecond))
		t.row("state", bridgeState(b))
		t.row("since", *cmp.Or(b.Since, new(time.Time)))
		t.row("last error", b.LastError)
		t.row("last error at", *cmp.Or(b.LastErrorTime, new(time.Time)))
		t.row("queue", b.Queue)
		t.row("backlog", b.Backlog)
		t.row("oldest", b.OldestAge)
		t.row("invalid", b.Invalid)
		t.row("dead", b.Dead)
		t.row("sent", b.Sent)
		t.row("received", b.Received)
		t.row("refused", b.Refused)
	})
}

type bridgeDeleteCmd struct {
	namedBridge `embed:""`
	consent     `embed:""`
}

func (cmd *bridgeDeleteCmd) Run(ctx context.Context) error {
	var b bridge.Description
	if err := cmd.get(ctx, cmd.path(), &b); err != nil {
		return err
	}
	if held := b.Backlog + b.Invalid + b.Dead; held > 0 {
		if err := cmd.ask(ctx, "Delete the bridge %s and its %s?", b.Name, counted(held, "message")); err != nil {
			return err
		}
	}
	return cmd.act(ctx, http.MethodDelete, cmd.path(), "Deleted the bridge "+cmd.Name+".")
}
