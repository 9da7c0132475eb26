//go:build interop

package cluster

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Nodes tell each other at which IP address they see a third, and dial its
// port there. The proxies' own address keeps that from being a way round them.
var proxyAddress = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2)}

// A network is a proxy for each direction between two nodes. A cut link behaves
// as a real one does: no error, only silence, and late bytes when it is mended.
type network struct {
	t       *testing.T
	cut     [3][3]atomic.Bool
	proxies sync.WaitGroup
	open    sync.Map // of the connections that they have accepted
}

func newNetwork(t *testing.T) *network {
	n := &network{t: t}
	t.Cleanup(n.proxies.Wait)
	return n
}

func (n *network) sever(a, b int) {
	n.cut[a][b].Store(true)
	n.cut[b][a].Store(true)
}

func (n *network) isolate(node int) {
	for other := range n.cut {
		n.sever(node, other)
	}
}

func (n *network) mend() {
	for a := range n.cut {
		for b := range n.cut {
			n.cut[a][b].Store(false)
		}
	}
}

func (n *network) breakConnections() {
	for conn := range n.open.Range {
		_ = conn.(net.Conn).Close()
	}
}

func (n *network) link(from, to int, address string) string {
	listener, err := net.ListenTCP("tcp", proxyAddress)
	must(n.t, err)
	context.AfterFunc(n.t.Context(), func() { _ = listener.Close() })
	n.proxies.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			n.proxies.Go(func() { n.connect(conn, address, &n.cut[from][to]) })
		}
	})
	return listener.Addr().String()
}

func (n *network) connect(near net.Conn, address string, cut *atomic.Bool) {
	n.open.Store(near, nil)
	defer n.open.Delete(near)
	defer near.Close()
	n.awaitMended(cut)
	far, err := (&net.Dialer{LocalAddr: proxyAddress}).DialContext(n.t.Context(), "tcp", address)
	if err != nil {
		return
	}
	n.proxies.Go(func() { n.carry(far, near, cut) })
	n.carry(near, far, cut)
}

func (n *network) carry(to, from net.Conn, cut *atomic.Bool) {
	defer to.Close()
	for buffer := make([]byte, 64<<10); ; {
		size, readErr := from.Read(buffer)
		n.awaitMended(cut)
		if _, err := to.Write(buffer[:size]); err != nil || readErr != nil {
			return
		}
	}
}

func (n *network) awaitMended(cut *atomic.Bool) {
	for cut.Load() && n.t.Context().Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
}
