//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"

	"github.com/prometheus/procfs"
)

// prepareMachine moves this process to the load's core, and describes the arrangement.
func (cmd *command) prepareMachine() (string, error) {
	// Go raises the limit on open files for itself alone, unless it is set outright.
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return "", err
	}
	files.Cur = min(files.Max, 1<<16) // Mosquitto and Erlang size tables by it
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return "", err
	}
	debug.SetGCPercent(400)

	processor, cores, err := describeCores()
	if err != nil {
		return "", err
	}
	if cmd.AllCores {
		return fmt.Sprintf("%s; the broker and the load share %d cores", processor, len(cores)), nil
	}
	if len(cores) < 2 {
		return "", errors.New("pinning takes two cores; pass --all-cores")
	}
	// Neighbouring numbers are seldom two threads of one core.
	cmd.brokerCore, cmd.loadCore = int(cores[0]), int(cores[1])
	if out, err := exec.Command("taskset", "--all-tasks", "--cpu-list", "--pid", strconv.Itoa(cmd.loadCore), strconv.Itoa(os.Getpid())).CombinedOutput(); err != nil {
		return "", fmt.Errorf("pinning with taskset, from util-linux: %w: %s", err, out)
	}
	runtime.GOMAXPROCS(1)
	return fmt.Sprintf("%s; the broker on core %d, the load on core %d", processor, cmd.brokerCore, cmd.loadCore), nil
}

func describeCores() (processor string, allowed []uint64, err error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return "", nil, err
	}
	self, err := proc.Self()
	if err != nil {
		return "", nil, err
	}
	status, err := self.NewStatus()
	processor = runtime.GOARCH
	if info, err := proc.CPUInfo(); err == nil && len(info) > 0 && info[0].ModelName != "" {
		processor = info[0].ModelName
	}
	return processor, status.CpusAllowedList, err
}
