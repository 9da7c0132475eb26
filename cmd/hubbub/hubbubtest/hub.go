package hubbubtest

import (
	"bytes"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Patience is how long a test waits for what must happen, on the busiest machine.
const Patience = time.Minute

var listening = regexp.MustCompile(`(?m)^  (?:HTTP|MQTT) +(\w+)://(\S+)$`)

// A Hub is a process of `hubbub serve`, on free ports of loopback.
type Hub struct {
	URL       string // http://127.0.0.1:PORT
	MQTTAddr  string // 127.0.0.1:PORT
	TLSURL    string // with --https
	MQTTSAddr string // with --mqtts
	Dir       string // its data
	// Env is added to the environment from the next Restart on.
	Env []string

	t       testing.TB
	flags   []string
	ports   []string // flags that ask for the same ports again
	process *exec.Cmd
	exited  chan struct{}
	log     output
}

// Start runs a hub with extra flags and waits until it is ready. The hub is
// killed when the test ends, and its log is shown if the test failed.
func Start(t testing.TB, flags ...string) *Hub {
	t.Helper()
	h := &Hub{t: t, Dir: t.TempDir()}
	h.flags = append([]string{"serve", "--data", h.Dir, "--http", "127.0.0.1:0", "--mqtt", "127.0.0.1:0"}, flags...)
	t.Cleanup(func() {
		if h.Kill(); t.Failed() {
			t.Logf("the hub's log:\n%s", h.Log())
		}
	})
	h.Restart()
	return h
}

// Restart stops the hub if it runs, and starts it on the same ports and data.
// Flags given here are for this run only.
func (h *Hub) Restart(flags ...string) {
	h.t.Helper()
	h.Stop()
	// Another test's outgoing connection may hold one of the ports for a moment.
	for deadline := time.Now().Add(Patience); ; time.Sleep(100 * time.Millisecond) {
		logged := len(h.Log())
		if h.launch(slices.Concat(h.flags, h.ports, flags)) {
			return
		}
		if !strings.Contains(h.Log()[logged:], "already in use") || time.Now().After(deadline) {
			h.t.Fatal("the hub did not start")
		}
	}
}

func (h *Hub) launch(args []string) (ready bool) {
	h.t.Helper()
	var welcome output
	process, exited := exec.Command(Binary(h.t), args...), make(chan struct{})
	process.Env, process.Stdout, process.Stderr = append(environment(), h.Env...), &welcome, &h.log
	if err := process.Start(); err != nil {
		h.t.Fatal(err)
	}
	h.process, h.exited = process, exited
	go func() {
		if err := process.Wait(); err != nil {
			fmt.Fprintf(&h.log, "(the process ended: %v)\n", err)
		}
		close(exited)
	}()
	Eventually(h.t, "the hub is ready or has exited", func() bool {
		ready = strings.HasSuffix(welcome.String(), " is ready.\n")
		return ready || !h.running()
	})
	if ready && h.ports == nil {
		h.notePorts(welcome.String())
	}
	return ready
}

func (h *Hub) notePorts(welcome string) {
	for _, line := range listening.FindAllStringSubmatch(welcome, -1) {
		scheme, address := line[1], line[2]
		h.ports = append(h.ports, "--"+scheme, address)
		switch scheme {
		case "http":
			h.URL = "http://" + address
		case "https":
			h.TLSURL = "https://" + address
		case "mqtt":
			h.MQTTAddr = address
		case "mqtts":
			h.MQTTSAddr = address
		}
	}
}

// Kill ends the hub as kill -9 does, and waits until it has gone.
func (h *Hub) Kill() {
	if h.running() {
		_ = h.process.Process.Kill() // fails only if it has just exited
		<-h.exited
	}
}

// Stop sends SIGTERM, and fails the test unless the hub then exits cleanly.
func (h *Hub) Stop() {
	h.t.Helper()
	h.StopBy(syscall.SIGTERM)
}

// StopBy is Stop with another signal.
func (h *Hub) StopBy(signal syscall.Signal) {
	h.t.Helper()
	if !h.running() {
		return
	}
	if err := h.process.Process.Signal(signal); err != nil {
		h.t.Fatal(err)
	}
	Eventually(h.t, "the hub has stopped", func() bool { return !h.running() })
	if !h.process.ProcessState.Success() {
		h.t.Fatalf("the hub stopped with %s", h.process.ProcessState)
	}
}

// Command prepares a run of a client subcommand against this hub.
func (h *Hub) Command(args ...string) *exec.Cmd {
	h.t.Helper()
	cmd := Command(h.t, args...)
	cmd.Env = append(cmd.Env, "HUBBUB_URL="+h.URL)
	return cmd
}

// Log returns what the hub has logged, in all its runs.
func (h *Hub) Log() string { return h.log.String() }

// PID returns the id of the hub's process.
func (h *Hub) PID() int { return h.process.Process.Pid }

func (h *Hub) running() bool {
	select {
	case <-h.exited:
		return false
	default:
		return h.process != nil
	}
}

// Eventually fails the test unless the condition comes to hold within [Patience].
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// output collects what a process writes while a test reads it.
type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}
