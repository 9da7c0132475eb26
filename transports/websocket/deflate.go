package websocket

import (
	"bytes"
	"encoding/binary"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/transports/envelope/hubjson"
	"github.com/hubbub-mq/hubbub/transports/outbox"
)

// minDeflateBytes is the size of message below which compressing saves too little.
const minDeflateBytes = 256

const (
	extensionsHeader = "Sec-WebSocket-Extensions"
	deflateExtension = "permessage-deflate"
)

// offerParameter matches what an offer may ask of us. That leaves out
// server_max_window_bits, since all subscribers share one compressed form.
var offerParameter = regexp.MustCompile(
	`^\s*(?:((?:server|client)_no_context_takeover)|(client_max_window_bits)(?:\s*=\s*(?:[89]|1[0-5]|"(?:[89]|1[0-5])"))?)\s*$`)

// acceptDeflate reports whether the client takes what we would send. If so it
// leaves that offer alone in h, so that gorilla, which answers it, agrees.
func acceptDeflate(h http.Header) bool {
	for offer := range strings.SplitSeq(strings.Join(h.Values(extensionsHeader), ","), ",") {
		if acceptable(offer) {
			h.Set(extensionsHeader, deflateExtension)
			return true
		}
	}
	return false
}

// acceptable declines a parameter that is unknown, invalid or repeated (RFC 7692, section 7).
func acceptable(offer string) bool {
	parts := strings.Split(offer, ";")
	seen := map[string]bool{}
	for _, parameter := range parts[1:] {
		name := offerParameter.FindStringSubmatch(parameter)
		if name == nil || seen[name[1]+name[2]] {
			return false
		}
		seen[name[1]+name[2]] = true
	}
	return strings.TrimSpace(parts[0]) == deflateExtension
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
