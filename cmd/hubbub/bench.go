package main

import (
	"cmp"
	"context"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/hubbub-mq/hubbub/cmd/hubbub-bench/load"
)

type benchCmd struct {
	load.Options `embed:""`
	remote       `embed:""`

	MQTT string `group:"Connection" placeholder:"URL" help:"The hub's MQTT address, as mqtt://, mqtts://, ws:// or wss://. By default, the usual port on the host of --url."`
}

func (*benchCmd) Help() string {
	return "This is real traffic, on topics that start with bench-. It competes with your clients, " +
		"reaches whatever is bound to #, and can push older messages out of the history."
}

func (cmd *benchCmd) Run(ctx context.Context) error {
	if cmd.List {
		return load.List(os.Stdout, load.SharedRows())
	}
	rows, err := cmd.Select(load.SharedRows())
	if err != nil {
		return err
	}
	target, err := cmd.target(ctx)
	if err != nil {
		return err
	}
	tables := io.Writer(os.Stdout)
	if cmd.JSON {
		tables = io.Discard
	}
	report, err := load.Run(ctx, cmd.Options, rows, func(_ load.Row, _ load.Entrant, use func(load.Target) error) error {
		return use(target)
	}, tables)
	if cmd.JSON {
		return cmp.Or(printJSON(report), err)
	}
	return err
}

func (cmd *benchCmd) target(ctx context.Context) (target load.Target, err error) {
	// One ordinary call first, which explains a wrong address or token as the other subcommands do.
	if err := cmd.get(ctx, "/v1/cursor", nil); err != nil {
		return target, err
	}
	web, err := url.Parse(cmd.URL)
	if err != nil {
		return target, err
	}
	usual := strings.Replace(web.Scheme, "http", "mqtt", 1) + "://" + strings.TrimSuffix(web.Host, ":"+web.Port())
	target = load.Target{HTTP: strings.TrimSuffix(cmd.URL, "/"), MQTT: cmp.Or(cmd.MQTT, usual), Token: strings.TrimSpace(cmd.Token)}
	if !strings.Contains(target.MQTT, "://") {
		target.MQTT = "mqtt://" + target.MQTT // as serve takes it
	}
	target.TLS, err = cmd.tls()
	target.Usage = target.ReportedCPU
	return target, err
}
