//go:build linux

// Command hubbub-bench measures hubbub beside its peers. docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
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
	JSON     string   `placeholder:"FILE" help:"Also save the results, with every round, in this file. Other rows that it holds are kept."`
	Profile  string   `placeholder:"DIR" help:"Write a CPU profile of hubbub during each row to DIR/ROW.pprof."`

	Render string `placeholder:"FILE" type:"existingfile" help:"Measure nothing: print the results saved in this file as Markdown."`
	Chart  string `placeholder:"FILE" help:"Draw the main rows, as measured or rendered, in this SVG file."`

	ServeBare string `hidden:"" help:"Be the bare net/http sender, at this address."`

	brokerCore, loadCore int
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
	if cmd.Render != "" {
		report, err := readReport(cmd.Render)
		if err != nil {
			return err
		}
		fmt.Print(markdown(report))
		return cmd.draw(report)
	}
	return cmd.measure(ctx)
}

func (cmd *command) measure(ctx context.Context) error {
	rows, err := cmd.Select(load.Rows())
	if err != nil {
		return err
	}
	if rows, err = cmd.keepAvailable(rows); err != nil {
		return err
	}
	saved, err := readReport(cmd.JSON) // before minutes are spent, in case it is some other file
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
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
	report.Machine = machine
	report = merge(saved, report)
	return errors.Join(err, cmd.save(report), cmd.draw(report))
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
