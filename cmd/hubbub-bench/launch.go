//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"go/build"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/cmd/hubbub-bench/load"
)

// A launch is one broker, set up for one trial in a new directory.
type launch struct {
	load.Setup
	process
	target load.Target
	held   []net.Listener // until the broker starts, so that no port is chosen twice
	err    error          // the first of any step of setting up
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
func (cmd *command) withBroker(ctx context.Context, row load.Row, e load.Entrant, use func(load.Target) error) (err error) {
	program, err := cmd.program(e.Broker)
	if err != nil {
		return err
	}
	l := &launch{Setup: row.Setup}
	if l.dir, err = newDataDir(cmd.Dir); err != nil {
		return err
	}
	defer func() {
		l.kill()
		err = errors.Join(err, os.RemoveAll(l.dir))
	}()
	if !cmd.AllCores {
		l.args = []string{"taskset", "--cpu-list", strconv.Itoa(cmd.brokerCore)}
	}
	l.args = append(l.args, brokers[e.Broker].configure(l, program)...)
	for _, listener := range l.held {
		l.note(listener.Close())
	}
	if l.err != nil {
		return l.err
	}
	if err := l.start(ctx); err != nil {
		return err
	}
	l.target.Usage, l.target.DiskBytes = l.usage, l.diskBytes
	l.target.Restart = func() (time.Duration, error) { return l.restart(ctx) }
	if cmd.Profile != "" && e.Broker == load.Hubbub && e.Label == row.Entrants[0].Label {
		use = profiled(use, filepath.Join(cmd.Profile, row.Name+".pprof"), cmd.Duration)
	}
	if err := use(l.target); err != nil {
		return l.explain(err)
	}
	return nil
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
	listener, err := net.Listen("tcp", "127.0.0.1:0")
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
