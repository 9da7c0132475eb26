//go:build interop && linux

package interop

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

// A kill leaves the page cache intact, so only the order of the system calls
// shows that an acknowledgement waits for the disk. Each fsync is delayed, to
// give an early acknowledgement every chance to overtake it.
func TestNoAcknowledgementLeavesBeforeItsFsyncReturns(t *testing.T) {
	const messages = 10
	trace := filepath.Join(t.TempDir(), "trace")
	hub := hubbubtest.Command(t, "serve", "--data", t.TempDir(), "--http", "127.0.0.1:0", "--mqtt", "off")
	traced := exec.Command("strace", append([]string{
		"--follow-forks", "--decode-fds=path", "--string-limit=1000", "--output=" + trace, "--interruptible=anywhere",
		"--trace=fsync,write,writev,pwrite64", "--inject=fsync:delay_enter=50ms",
	}, hub.Args...)...)
	traced.Env, traced.Stderr, traced.SysProcAttr = hub.Env, t.Output(), &syscall.SysProcAttr{Setpgid: true}
	welcome, err := traced.StdoutPipe()
	if err == nil {
		err = traced.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-traced.Process.Pid, syscall.SIGKILL)
		_ = traced.Wait()
	})
	client := hubbubtest.Client{T: t}
	for lines := bufio.NewScanner(welcome); client.URL == "" && lines.Scan(); {
		_, _ = fmt.Sscanf(lines.Text(), " HTTP %s", &client.URL)
	}

	for i := range messages {
		client.Must(http.MethodPost, fmt.Sprintf("/v1/topics/a?id=message-%d", i), "body", nil)
	}
	var calls []byte
	hubbubtest.Eventually(t, "the trace has every answer", func() bool {
		calls, _ = os.ReadFile(trace)
		return strings.Count(string(calls), "HTTP/1.1 200") == messages
	})
	for i := range messages {
		if steps := stepsOf(fmt.Sprint("message-", i), string(calls)); !strings.HasPrefix(steps, "written synced answered") {
			t.Errorf("message %d was %s", i, steps)
		}
	}
}

// stepsOf tells what became of a message, in the order of the trace.
func stepsOf(id, trace string) string {
	var steps []string
	var syncer string // the thread that began an fsync of the log after the message was written
	for line := range strings.Lines(trace) {
		thread, _, _ := strings.Cut(line, " ")
		ofLog := strings.Contains(line, "/LOG/msgs/")
		switch {
		case strings.Contains(line, id) && ofLog:
			steps = append(steps, "written")
		case strings.Contains(line, id):
			steps = append(steps, "answered")
		case len(steps) == 1 && ofLog && strings.Contains(line, "fsync("):
			syncer = thread
		}
		if thread == syncer && strings.Contains(line, "fsync") && strings.Contains(line, "= 0") {
			steps, syncer = append(steps, "synced"), ""
		}
	}
	return strings.Join(steps, " ")
}
