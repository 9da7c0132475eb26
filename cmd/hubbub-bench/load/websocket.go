package load

import (
	"encoding/binary"
	"fmt"
)

const (
	wsFinal                          = 0x80
	wsText, wsBinary                 = 1, 2
	wsClose, wsPing, wsPong          = 8, 9, 10
	wsMasked, wsLength16, wsLength64 = 0x80, 126, 127
)

// A webSocket is the client's side of RFC 6455. Its masking key is zero, which saves the load a pass over the bytes.
type webSocket struct {
	*link
	fragments []byte
	unread    []byte // of the last message, when read as a stream
}

func upgrade(t *trial, l *link, address, headers string) (*webSocket, error) {
	headers += "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: aHViYnViLWJlbmNobWFyaw==\r\n"
	_, err := t.get(l, address, headers)
	return &webSocket{link: l}, err
}

func appendFrame(dst []byte, opcode byte, parts ...[]byte) []byte {
	length := 0
	for _, part := range parts {
		length += len(part)
	}
	dst = append(dst, wsFinal|opcode)
	switch {
	case length < wsLength16:
		dst = append(dst, wsMasked|byte(length))
	case length <= 0xffff:
		dst = binary.BigEndian.AppendUint16(append(dst, wsMasked|wsLength16), uint16(length))
	default:
		dst = binary.BigEndian.AppendUint64(append(dst, wsMasked|wsLength64), uint64(length))
	}
	dst = append(dst, 0, 0, 0, 0)
	for _, part := range parts {
		dst = append(dst, part...)
	}
	return dst
}

func (w *webSocket) frame() (first byte, payload []byte, err error) {
	header, err := w.take(2)
	if err != nil {
		return 0, nil, err
	}
	first, length := header[0], int(header[1])
	if length >= wsLength16 {
		extended, err := w.take(2 + 6*(length-wsLength16))
		if err != nil {
			return 0, nil, err
		}
		length = 0
		for _, b := range extended {
			length = length<<8 | int(b)
		}
	}
	payload, err = w.take(length)
	return first, payload, err
}

// message reads a whole message, answering pings on the way.
func (w *webSocket) message() ([]byte, error) {
	w.fragments = w.fragments[:0]
	for {
		first, payload, err := w.frame()
		switch opcode := first &^ wsFinal; {
		case err != nil:
			return nil, err
		case opcode == wsClose:
			return nil, fmt.Errorf("the broker closed the WebSocket: %q", payload)
		case opcode == wsPing:
			w.replies = appendFrame(w.replies, wsPong, payload)
		case first == wsFinal|wsText, first == wsFinal|wsBinary:
			return payload, nil
		default:
			w.fragments = append(w.fragments, payload...)
			if first == wsFinal {
				return w.fragments, nil
			}
		}
	}
}

// Read and Write carry a stream of bytes, as MQTT wants. Read takes all the messages that have come,
// so that their acknowledgements share a write.
func (w *webSocket) Read(p []byte) (n int, err error) {
	for err == nil && n < len(p) && (n == 0 || len(w.unread)+len(w.in) > 0) {
		if len(w.unread) == 0 {
			w.unread, err = w.message()
		}
		copied := copy(p[n:], w.unread)
		w.unread, n = w.unread[copied:], n+copied
	}
	return n, err
}

func (w *webSocket) Write(p []byte) (int, error) {
	w.out = appendFrame(w.out, wsBinary, p)
	return len(p), w.flush()
}
