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
	Serve   serveCmd   `cmd:"" group:"Running" help:"Run a hub."`
	Demo    demoCmd    `cmd:"" group:"Running" help:"Run a throw-away hub with simulated traffic."`
	Config  configCmd  `cmd:"" group:"Running" help:"Check a hub's configuration file."`
	Status  statusCmd  `cmd:"" group:"Running" help:"Sum up how a running hub is doing."`
	Cluster clusterCmd `cmd:"" group:"Running" help:"Set up and watch a cluster."`
	Bench   benchCmd   `cmd:"" group:"Running" help:"Measure a running hub, by loading it fully."`

	Pub     pubCmd     `cmd:"" group:"Messages" help:"Publish a message, or one for each line of input."`
	Sub     subCmd     `cmd:"" group:"Messages" help:"Print messages as they are published."`
	Request requestCmd `cmd:"" group:"Messages" help:"Publish a request and print its reply."`
	Queue   queueCmd   `cmd:"" group:"Messages" help:"Create, use and look after queues."`
	Channel channelCmd `cmd:"" group:"Messages" help:"Declare families of topics, and their schemas."`
	Session sessionCmd `cmd:"" group:"Messages" help:"Look after the sessions of MQTT clients."`
	Webhook webhookCmd `cmd:"" group:"Messages" help:"Deliver queues to URLs, and see how that goes."`
	Listen  listenCmd  `cmd:"" group:"Messages" help:"Receive webhooks locally: print and verify them."`
	Bridge  bridgeCmd  `cmd:"" group:"Messages" help:"Store and forward to another hub, or an MQTT or AMQP broker."`

	Key   keyCmd   `cmd:"" group:"Credentials" help:"Create and revoke stored credentials."`
	Token tokenCmd `cmd:"" group:"Credentials" help:"Sign short-lived credentials."`

	Backup  backupCmd  `cmd:"" group:"Storage" help:"Back up a running hub."`
	Restore restoreCmd `cmd:"" group:"Storage" help:"Make a new data directory from a backup."`
	Check   checkCmd   `cmd:"" group:"Storage" help:"Verify a stopped hub's data, changing nothing."`
	Repair  repairCmd  `cmd:"" group:"Storage" help:"Save what is whole in a damaged store to a new directory."`

	Completion completionCmd `cmd:"" group:"Other" help:"Print a script that completes commands in bash, zsh or fish."`
	Version    versionCmd    `cmd:"" group:"Other" help:"Print the version."`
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
	command, err := parser.Parse(respell(os.Args[1:]))
	if misuse, ok := errors.AsType[*kong.ParseError](err); ok && misuse.Context != nil {
		err = fmt.Errorf("%w\nRun `%s --help` for usage.", err, cmp.Or(misuse.Context.Selected(), parser.Model.Node).FullPath()) //nolint:staticcheck // a sentence, for a terminal
	}
	parser.FatalIfErrorf(err)
	parser.FatalIfErrorf(command.Run())
}

// respell takes the ways in which other programs are asked for help and for their version.
func respell(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return append(args[1:], "--help")
	case args[0] == "--version":
		return []string{"version"}
	}
	return args
}
