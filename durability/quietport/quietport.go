// Package quietport finds loopback ports for the nodes of a cluster, which must
// know each other's before any of them starts.
package quietport

import (
	"fmt"
	"math/rand/v2"
	"net"
)

// Listen stays below the ports that systems hand out by themselves. One of those could go
// to another socket, even of the first node, before its own node has started or while that is down.
func Listen() (listener net.Listener, err error) {
	for range 100 {
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", 10_000+rand.N(20_000))); err == nil {
			break
		}
	}
	return listener, err
}
