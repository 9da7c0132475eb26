// Command hubbub is a real-time pub-sub hub, and its command-line client.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"
)

type cli struct {
	Serve   serveCmd   `cmd:"" help:"Run a hub."`
	Demo    demoCmd    `cmd:"" help:"Run a throw-away hub with simulated traffic."`
	Status  statusCmd  `cmd:"" help:"Sum up how a running hub is doing."`
	Config  configCmd  `cmd:"" help:"Check a hub's configuration file."`
	Key     keyCmd     `cmd:"" help:"Create and revoke stored credentials."`
	Token   tokenCmd   `cmd:"" help:"Sign short-lived credentials."`
	Version versionCmd `cmd:"" help:"Print the version."`

	Completion completionCmd `cmd:"" help:"Print a script that completes commands in bash, zsh or fish."`

	Backup  backupCmd  `cmd:"" help:"Back up a running hub."`
	Restore restoreCmd `cmd:"" help:"Make a new data directory from a backup."`
	Check   checkCmd   `cmd:"" help:"Verify a stopped hub's data, changing nothing."`
	Repair  repairCmd  `cmd:"" help:"Save what is whole in a damaged store to a new directory."`
	Cluster clusterCmd `cmd:"" help:"Set up and watch a cluster."`

	Pub     pubCmd     `cmd:"" help:"Publish a message, or one for each line of input."`
	Sub     subCmd     `cmd:"" help:"Print messages as they are published."`
	Request requestCmd `cmd:"" help:"Publish a request and print its reply."`
	Queue   queueCmd   `cmd:"" help:"Create, use and look after queues."`
	Channel channelCmd `cmd:"" help:"Declare families of topics, and their schemas."`
	Session sessionCmd `cmd:"" help:"Look after the sessions of MQTT clients."`
	Webhook webhookCmd `cmd:"" help:"Deliver queues to URLs, and see how that goes."`
	Bridge  bridgeCmd  `cmd:"" help:"Store and forward to another hub, or an MQTT or AMQP broker."`
	Listen  listenCmd  `cmd:"" help:"Receive webhooks locally: print and verify them."`
	Bench   benchCmd   `cmd:"" help:"Measure a running hub, by loading it fully."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	parser := kong.Must(&cli{},
		kong.Name("hubbub"),
		kong.Description("A real-time pub-sub hub for browsers, devices and backends. Start one with `hubbub serve`."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.PostBuild(bindSettingsToEnvironment),
	)
	kongplete.Complete(parser) // exits, if a shell is asking
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if misuse, ok := errors.AsType[*kong.ParseError](err); ok && misuse.Context != nil {
		err = fmt.Errorf("%w\nRun `%s --help` for usage.", err, cmp.Or(misuse.Context.Selected(), parser.Model.Node).FullPath()) //nolint:staticcheck // a sentence, for a terminal
	}
	parser.FatalIfErrorf(err)
	parser.FatalIfErrorf(command.Run())
}
