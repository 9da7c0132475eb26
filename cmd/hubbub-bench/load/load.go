// Package load holds the benchmark's rows and the clients that drive them.
//
// A row gives no figure unless every message arrived, once and in the order promised.
// The package starts no broker: hubbub-bench does that, and `hubbub bench` brings one that is running.
package load

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"
)

// Options are the flags that hubbub-bench and `hubbub bench` share.
type Options struct {
	Rows     []string      `default:"main" help:"Rows or groups of rows to run, patterns such as size-*, or all."`
	List     bool          `help:"List the rows and stop."`
	Duration time.Duration `default:"2s" help:"How long a row sends for."`
	Rounds   int           `default:"3" help:"Runs to take the median of."`
	Size     int           `default:"128" help:"Bytes in a message."`
	Clients  int           `help:"Clients, in place of each row's own number."`
	Scale    float64       `default:"1" help:"Multiplies the big counts, and the length of the soak."`
}

func (o Options) check() error {
	switch {
	case o.Size < minBodyBytes:
		return fmt.Errorf("--size must be at least %d, to number the messages", minBodyBytes)
	case o.Clients < 0 || o.Clients > maxPublishers:
		return fmt.Errorf("--clients must be from 1 to %d", maxPublishers)
	case o.Duration <= 0 || o.Rounds <= 0 || o.Scale <= 0:
		return errors.New("--duration, --rounds and --scale must be above zero")
	}
	return nil
}

func (o Options) describe() string {
	text := fmt.Sprintf("%d-byte messages, runs of %s, medians of %d", o.Size, o.Duration, o.Rounds)
	if o.Scale != 1 {
		text += fmt.Sprintf("; the big counts are multiplied by %g", o.Scale)
	}
	if o.Clients > 0 {
		text += fmt.Sprintf("; the numbers of clients are replaced by %d", o.Clients)
	}
	return text
}

// The brokers that rows name.
const (
	Hubbub     = "hubbub"
	Mosquitto  = "mosquitto"
	NATS       = "nats"
	NATSFsync  = "nats-fsync" // JetStream with an fsync before each acknowledgement
	Centrifugo = "centrifugo"
	RabbitMQ   = "rabbitmq"
	BareHTTP   = "net/http" // a process that serves [BareSender]
)

// A Row is one kind of work. Its first entrant is hubbub, and the others are what that is compared with.
type Row struct {
	Name, Group, About string
	Setup              Setup
	Entrants           []Entrant
}

// Setup is what a row needs beyond a broker's usual settings.
type Setup struct {
	Private     bool // the row kills the broker, fills it, or needs it new or on this machine
	TLS         bool // for MQTT
	WebSocket   bool // for MQTT
	Credentials bool
	Cluster     bool // of three nodes
	HubFlags    []string
	Bridged     bool // to a second broker of the same kind
	LineDelay   time.Duration
	BothCores   bool          // the broker may use the load's core too
	FsyncDelay  time.Duration // added to each of the broker's
}

// An Entrant is one way of doing a row's work.
type Entrant struct {
	Broker, Label string
	run           job
}

// A Target is a running broker. Addresses are URLs.
type Target struct {
	MQTT, HTTP string
	Native     string // NATS or AMQP
	Token      string
	JWTSecret  string
	TLS        *tls.Config // for addresses that ask for it

	Usage     func() (Usage, error)
	OnMeasure func() // optional; called as the timed part of a row begins

	// Only for rows whose setup is private.
	Restart   func() (time.Duration, error) // kills it, and returns how long it then takes to be ready
	DiskBytes func() int64
	Program   string // its executable
	Far       *Far   // if it is bridged

	// Only for rows whose setup is a cluster. The addresses above are then the first node's.
	Nodes   []Node                      // in order of name
	Balance func(address string) string // returns the same service at each node in turn
}

// A Node is one process of a cluster. Each function returns once it has happened.
type Node struct {
	HTTP       string
	Kill, Stop func()
	Start      func() error
}

// Usage is what a broker has taken from its machine.
type Usage struct {
	CPU           time.Duration
	ResidentBytes int64
}

// Rows returns every row, most important first.
func Rows() []Row {
	var all []Row
	for _, group := range []struct {
		name string
		rows []Row
	}{{"main", mainRows}, {"fleet", fleetRows}, {"storage", storageRows}, {"webhooks", webhookRows}, {"bridges", bridgeRows}, {"cluster", clusterRows}, {"wide", slices.Concat(interfaceRows, featureRows, shapeRows)}} {
		for _, row := range group.rows {
			row.Group = group.name
			all = append(all, row)
		}
	}
	return all
}

// SharedRows returns the rows that a hub in use can run, with hubbub's entrants alone.
func SharedRows() []Row {
	rows := slices.DeleteFunc(Rows(), func(r Row) bool { return r.Setup.Private })
	for i, r := range rows {
		rows[i].Entrants = slices.DeleteFunc(slices.Clone(r.Entrants), func(e Entrant) bool { return e.Broker != Hubbub })
	}
	return rows
}

// Select checks the options and returns those of rows that they name.
func (o Options) Select(rows []Row) ([]Row, error) {
	named := func(r Row, name string) bool {
		matches, _ := path.Match(name, r.Name) // a bad pattern matches nothing
		return matches || name == "all" || name == r.Group
	}
	for _, name := range o.Rows {
		if !slices.ContainsFunc(rows, func(r Row) bool { return named(r, name) }) {
			return nil, fmt.Errorf("there is no row or group %q here; --list shows them", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r Row) bool {
		return !slices.ContainsFunc(o.Rows, func(name string) bool { return named(r, name) })
	}), o.check()
}

// A Provider calls use with a broker that is ready for the row.
type Provider func(row Row, e Entrant, use func(Target) error) error

// Run measures the rows, taking turns among each row's entrants, and writes a table for each as it ends.
// A peer's failure is only reported. hubbub's is also returned, after the remaining rows have run.
func Run(ctx context.Context, o Options, rows []Row, provide Provider, tables io.Writer) (Report, error) {
	report := Report{}
	fmt.Fprintf(tables, "%s\n\n", o.describe())
	var failed []string
	for _, row := range rows {
		result := runRow(ctx, o, row, provide)
		result.Group, result.Options = row.Group, o.describe()
		if err := ctx.Err(); err != nil {
			return report, err
		}
		report.Rows = append(report.Rows, result)
		if err := result.write(tables); err != nil {
			return report, err
		}
		if slices.ContainsFunc(result.Entrants, func(e Result) bool { return e.Broker == Hubbub && e.Error != "" && !e.Skipped }) {
			failed = append(failed, row.Name)
		}
	}
	if len(failed) > 0 {
		return report, fmt.Errorf("hubbub failed in %s", strings.Join(failed, ", "))
	}
	return report, nil
}

func runRow(ctx context.Context, o Options, row Row, provide Provider) RowResult {
	results := make([]Result, len(row.Entrants))
	for range o.Rounds {
		for i, e := range row.Entrants {
			r := &results[i]
			if r.Error != "" || ctx.Err() != nil {
				continue
			}
			r.Broker, r.Label = e.Broker, e.Label
			err := provide(row, e, func(target Target) error {
				figures, err := runTrial(ctx, o, target, e.run)
				r.Rounds = append(r.Rounds, figures)
				return err
			})
			if err != nil {
				r.Error, r.Skipped, r.Rounds = err.Error(), errors.Is(err, exec.ErrNotFound), nil
			}
		}
	}
	return summarize(row, results)
}
