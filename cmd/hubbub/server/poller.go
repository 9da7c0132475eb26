package server

import (
	"os"
	"runtime"
	"sync"
	"syscall"
)

// A poller waits its turn behind the sockets that have bytes to read.
//
// Go looks at the network only when nothing else can run, and then at 128
// sockets at a time. A pipe that is made readable joins the end of their line.
type poller struct {
	near, far *os.File
	raw       syscall.RawConn // of near

	mu    sync.Mutex // held while in line
	token [1]byte
}

func newPoller() (*poller, error) {
	near, far, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	raw, _ := near.SyscallConn() // fails only for a nil file
	return &poller{near: near, far: far, raw: raw}, nil
}

// wait is a [hub.Config.AwaitInput]. On Windows, which cannot poll a pipe, it only gives way.
func (p *poller) wait() {
	if runtime.GOOS != "windows" {
		p.queue()
	}
	// Those who were woken along with us go first, even if they give way once.
	runtime.Gosched()
	runtime.Gosched()
}

func (p *poller) queue() {
	p.mu.Lock()
	defer p.mu.Unlock()
	sent := 0
	_ = p.raw.Read(func(uintptr) (done bool) { // fails only once closed
		if sent > 0 {
			return true
		}
		sent, _ = p.far.Write(p.token[:])
		return sent == 0
	})
	_, _ = p.near.Read(p.token[:sent])
}

func (p *poller) close() {
	_ = p.far.Close()
	_ = p.near.Close()
}
