package outbox

import (
	"bufio"
	"net"
	"net/http"
)

// Hijacking returns a w whose Hijack method yields a [*Conn]. It puts an outbox
// under a WebSocket library, which would otherwise make a system call per message:
//
//	ws, err := upgrader.Upgrade(outbox.Hijacking(w, conn.Wake), r, nil)
//	out := ws.NetConn().(*outbox.Conn)
func Hijacking(w http.ResponseWriter, onRoom func()) http.ResponseWriter {
	return hijacker{w, onRoom}
}

type hijacker struct {
	http.ResponseWriter
	onRoom func()
}

func (h hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	out := New(conn, h.onRoom)
	buffers.Writer.Reset(out)
	return out, buffers, nil
}
