//go:build linux

// Command hubbub-bench measures hubbub beside its peers. docs/performance.md gives the method.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/hubbub-mq/hubbub/cmd/hubbub-bench/load"
)

type command struct {
	load.Options `embed:""`

	Brokers  []string `help:"Brokers to run, if not all that are installed."`
	Hubbub   string   `default:"bin/hubbub" help:"The hubbub binary."`
	Dir      string   `default:"bin" help:"Where brokers keep their data during a run. It should be on a real disk."`
	AllCores bool     `help:"Pin nothing: the broker and the load share every core."`
	JSON     string   `placeholder:"FILE" help:"Also write the results, with every round, to this file."`
	Profile  string   `placeholder:"DIR" help:"Write a CPU profile of hubbub during each row to DIR/ROW.pprof."`

	ServeBare string `hidden:"" help:"Be the bare net/http sender, at this address."`

	brokerCore int
}

func main() {
	var cmd command
	parsed := kong.Parse(&cmd, kong.Description("Measures hubbub beside the peers that are installed."))
	if cmd.ServeBare != "" {
		parsed.FatalIfErrorf(http.ListenAndServe(cmd.ServeBare, http.HandlerFunc(load.BareSender)))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	parsed.FatalIfErrorf(cmd.run(ctx))
}

func (cmd *command) run(ctx context.Context) error {
	if cmd.List {
		return load.List(os.Stdout, load.Rows())
	}
	rows, err := cmd.Select(load.Rows())
	if err != nil {
		return err
	}
	if rows, err = cmd.keepAvailable(rows); err != nil {
		return err
	}
	machine, err := cmd.prepareMachine()
	if err != nil {
		return err
	}
	fmt.Println(machine)
	report, err := load.Run(ctx, cmd.Options, rows, func(row load.Row, e load.Entrant, use func(load.Target) error) error {
		return cmd.withBrokers(ctx, row, e, use)
	}, os.Stdout)
	if cmd.JSON == "" {
		return err
	}
	report.Machine = machine
	text, jsonErr := json.MarshalIndent(report, "", "  ")
	return errors.Join(err, jsonErr, os.WriteFile(cmd.JSON, text, 0o644))
}

// keepAvailable drops the entrants whose broker is not wanted or not installed, and says how to install it.
func (cmd *command) keepAvailable(rows []load.Row) ([]load.Row, error) {
	for _, name := range cmd.Brokers {
		if _, ok := brokers[name]; !ok {
			return nil, fmt.Errorf("there is no broker %q; choose from %v", name, slices.Sorted(maps.Keys(brokers)))
		}
	}
	missing := map[string]bool{}
	for i := range rows {
		rows[i].Entrants = slices.DeleteFunc(slices.Clone(rows[i].Entrants), func(e load.Entrant) bool {
			if len(cmd.Brokers) > 0 && !slices.Contains(cmd.Brokers, e.Broker) {
				return true
			}
			if _, err := cmd.program(e.Broker); err != nil {
				missing[e.Broker] = true
			}
			return missing[e.Broker]
		})
	}
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		advice := fmt.Sprintf("%s is not installed; to get it: %s", name, brokers[name].install)
		if name == load.Hubbub || len(cmd.Brokers) > 0 {
			return nil, errors.New(advice)
		}
		fmt.Println(advice)
	}
	rows = slices.DeleteFunc(rows, func(r load.Row) bool { return len(r.Entrants) == 0 })
	if len(rows) == 0 {
		return nil, errors.New("those brokers are in none of those rows")
	}
	return rows, nil
}
