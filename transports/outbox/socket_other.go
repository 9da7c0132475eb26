//go:build !linux

package outbox

import (
	"io"
	"net"
)

func direct(conn net.Conn) io.ReadWriter { return conn }
