package websocket

import (
	"bytes"
	"encoding/binary"
	"net/http"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/transports/envelope/hubjson"
	"github.com/hubbub-mq/hubbub/transports/outbox"
)

// minDeflateBytes is the size of message below which compressing saves too little.
const minDeflateBytes = 256

// offersDeflate reports whether the client takes what we would send: messages
// compressed with a window of the full size.
func offersDeflate(h http.Header) bool {
	for offer := range strings.SplitSeq(strings.Join(h.Values("Sec-WebSocket-Extensions"), ","), ",") {
		name, parameters, _ := strings.Cut(offer, ";")
		if strings.TrimSpace(name) == "permessage-deflate" && !strings.Contains(parameters, "server_max_window_bits") {
			return true
		}
	}
	return false
}

// deliverDeflated sends a compressed message op. Its opening differs for each
// subscription, so it goes in a stored block (RFC 1951, section 3.2.4).
// The blocks after that are the same for all, and made once.
func (s *subscription) deliverDeflated(d *hub.Delivery) {
	var fields outbox.Piece
	if d.Receipt.IsZero() {
		fields.Bytes, fields.Lasting = d.Shared(hub.EncodingJSONDeflate, deflateFields)
	} else {
		fields.Bytes = deflateFields(nil, d)
	}
	s.conn.socket.Deliver(d, func(dst []byte) []byte {
		const blockHeadBytes = 5
		size := uint16(len(s.opening))
		dst = appendHeader(dst, deflatedFrame, blockHeadBytes+len(s.opening)+len(fields.Bytes))
		dst = binary.LittleEndian.AppendUint16(append(dst, 0), size)
		return append(binary.LittleEndian.AppendUint16(dst, ^size), s.opening...)
	}, fields, nil)
}

type deflater struct {
	writer *flate.Writer
	plain  []byte
}

var deflaters = sync.Pool{New: func() any {
	writer, _ := flate.NewWriter(nil, flate.BestSpeed) // fails only for an unknown level
	return &deflater{writer: writer}
}}

// deflateFields appends the fields of d and the closing brace, compressed.
func deflateFields(dst []byte, d *hub.Delivery) []byte {
	z := deflaters.Get().(*deflater)
	defer deflaters.Put(z)
	z.plain = append(hubjson.AppendFields(z.plain[:0], d), '}')
	out := bytes.NewBuffer(dst)
	z.writer.Reset(out)
	_, _ = z.writer.Write(z.plain) // a bytes.Buffer takes everything
	_ = z.writer.Flush()
	const flushMarkBytes = 4 // the reader puts these back: RFC 7692, section 7.2.1
	return out.Bytes()[:out.Len()-flushMarkBytes]
}
