//go:build linux

package main

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/hubbub-mq/hubbub/cmd/hubbub-bench/load"
)

const startTimeout = 2 * time.Minute

// A process is a broker and its children, in a process group of their own.
type process struct {
	args, env []string
	dir       string
	address   string // accepts connections once the broker is ready

	group  int
	exited chan struct{}
}

func (p *process) logPath() string { return filepath.Join(p.dir, "log") }

// start returns when the broker is ready. Call kill even if it fails.
func (p *process) start(ctx context.Context) error {
	log, err := os.Create(p.logPath())
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(p.args[0], p.args[1:]...)
	// A bare environment, so that the user's own HUBBUB_ or CENTRIFUGO_ settings stay out of it.
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir}, p.env...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.group, p.exited = cmd.Process.Pid, make(chan struct{})
	go func() {
		_ = cmd.Wait() // it is killed, or its log says why it stopped
		close(p.exited)
	}()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		if conn, err := net.Dial("tcp", p.address); err == nil {
			return conn.Close()
		}
		select {
		case <-time.After(2 * time.Millisecond):
		case <-p.exited:
			return fmt.Errorf("it stopped while starting: %s", p.logTail())
		case <-ctx.Done():
			return fmt.Errorf("it did not start: %w: %s", ctx.Err(), p.logTail())
		}
	}
}

func (p *process) kill() { p.end(syscall.SIGKILL) }

func (p *process) end(signal syscall.Signal) {
	if p.group != 0 {
		_ = syscall.Kill(-p.group, signal) // it may have stopped by itself
		<-p.exited
		p.group = 0
	}
}

func (p *process) restart(ctx context.Context) (time.Duration, error) {
	p.kill()
	start := time.Now()
	err := p.start(ctx)
	return time.Since(start), err
}

// explain adds the end of the log to an error, if the broker has died.
func (p *process) explain(err error) error {
	select {
	case <-p.exited:
		return fmt.Errorf("%w; the broker stopped: %s", err, p.logTail())
	default:
		return err
	}
}

func (p *process) logTail() []byte {
	log, _ := os.ReadFile(p.logPath())
	return log[max(0, len(log)-2000):]
}

func (p *process) usage() (load.Usage, error) {
	return load.UsageOf(func(stat procfs.ProcStat) bool { return stat.PGRP == p.group })
}

// diskBytes passes over files that the broker deletes meanwhile.
func (p *process) diskBytes() (sum int64) {
	_ = filepath.Walk(p.dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			sum += info.Size()
		}
		return nil
	})
	return sum
}
