//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/build"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/hubbub-mq/hubbub/cmd/hubbub-bench/load"
	"github.com/hubbub-mq/hubbub/durability/quietport"
)

// A launch is one broker, or one node of it, set up for one trial in a new directory.
type launch struct {
	load.Setup
	process
	target load.Target
	held   []net.Listener // until the broker starts, so that no port is chosen twice
	err    error          // the first of any step of setting up

	node  int      // its place in peers
	peers []string // the cluster address of each node; none unless the row asks for a cluster
}

// program finds a broker's executable.
func (cmd *command) program(broker string) (string, error) {
	name := brokers[broker].program
	switch broker {
	case load.BareHTTP:
		return os.Executable()
	case load.Hubbub:
		name = cmd.Hubbub
	}
	for _, dir := range []string{"", os.Getenv("GOBIN"), filepath.Join(build.Default.GOPATH, "bin"), "/usr/sbin"} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", exec.ErrNotFound
}

// withBroker starts an entrant's broker, calls use, and leaves nothing behind.
func (cmd *command) withBroker(ctx context.Context, row load.Row, e load.Entrant, far *load.Far, use func(load.Target) error) (err error) {
	program, err := cmd.program(e.Broker)
	if err != nil {
		return err
	}
	nodes := newCluster(row.Setup)
	nodes[0].target.Far = far
	defer func() { err = errors.Join(err, nodes.remove()) }()
	for _, l := range nodes {
		if l.dir, err = newDataDir(cmd.Dir); err != nil {
			return err
		}
		l.target.Program = program
		l.args = append(cmd.wrappers(l), brokers[e.Broker].configure(l, program)...)
	}
	if err := nodes.start(ctx); err != nil {
		return err
	}
	if cmd.Profile != "" && e.Broker == load.Hubbub && e.Label == row.Entrants[0].Label {
		use = profiled(use, filepath.Join(cmd.Profile, row.Name+".pprof"), cmd.Duration)
	}
	if err = use(nodes.target(ctx)); err != nil {
		for _, l := range nodes {
			err = l.explain(err)
		}
	}
	return err
}

// wrappers returns the commands that a broker runs under.
func (cmd *command) wrappers(l *launch) (args []string) {
	if !cmd.AllCores {
		cores := fmt.Sprint(cmd.brokerCore)
		if l.BothCores {
			cores += fmt.Sprint(",", cmd.loadCore)
		}
		args = []string{"taskset", "--cpu-list", cores}
	}
	if l.FsyncDelay > 0 {
		// With the seccomp filter no other system call stops, and with --daemonize the broker stays our child.
		strace, err := exec.LookPath("strace")
		l.note(err)
		args = append(args, strace, "--daemonize", "--follow-forks", "--seccomp-bpf", "--output=/dev/null", "--trace=fsync,fdatasync",
			fmt.Sprint("--inject=fsync,fdatasync:delay_exit=", l.FsyncDelay.Microseconds()))
	}
	return args
}

func newDataDir(parent string) (string, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "bench-")
}

func (l *launch) note(err error) { l.err = cmp.Or(l.err, err) }

// freeAddress returns a loopback address that nothing listens on.
func (l *launch) freeAddress() string {
	listener, err := quietport.Listen()
	if l.note(err); err != nil {
		return ""
	}
	l.held = append(l.held, listener)
	return listener.Addr().String()
}

func port(address string) string { return strings.TrimPrefix(address, "127.0.0.1:") }

// file writes a file for the broker and returns its path.
func (l *launch) file(name, content string) string {
	path := filepath.Join(l.dir, name)
	l.note(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// mqttAt points the load's MQTT clients at an address, in the way that the row asks for.
func (l *launch) mqttAt(address string) {
	l.target.MQTT = "mqtt://" + address
	if l.TLS {
		l.target.MQTT = "mqtts://" + address
	} else if l.WebSocket {
		l.target.MQTT = "ws://" + address + "/mqtt"
	}
}
