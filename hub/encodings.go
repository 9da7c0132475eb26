package hub

// An Encoding is one wire form of a message.
type Encoding int

// The encodings that transports share among subscribers.
const (
	EncodingJSON Encoding = iota
	EncodingJSONDeflate
	EncodingMQTT3
	EncodingMQTT5
	encodingCount
)

const (
	// wideFanOut is the number of subscribers from which lending them an encoding beats copying it.
	wideFanOut = 4
	sheetBytes = 64 << 10
)

// encodings holds the wire forms of the message being offered.
type encodings struct {
	made    [encodingCount][]byte
	lasting bool

	scratch [encodingCount][]byte
	// A sheet is written once, one message after another, so that a run of them can be lent as one piece.
	sheets [encodingCount][]byte
}

// Shared returns what encode appends, calling it once for all subscribers to the
// message. It must therefore depend on Message, Cursor and Retained alone.
//
// If lasting, the bytes never change, and keep alive 64 KiB or about the message's
// size, whichever is more. Otherwise they are valid only as long as d.
func (d *Delivery) Shared(e Encoding, encode func(dst []byte, d *Delivery) []byte) (shared []byte, lasting bool) {
	if d.live == nil {
		return encode(nil, d), true
	}
	all := &d.live.encodings
	if all.made[e] == nil {
		all.make(e, d, encode)
	}
	return all.made[e], all.lasting
}

func (all *encodings) make(e Encoding, d *Delivery, encode func([]byte, *Delivery) []byte) {
	if !all.lasting {
		all.scratch[e] = encode(all.scratch[e][:0], d)
		all.made[e] = all.scratch[e]
		return
	}
	const overhead = 256 // a guess that is too low costs a copy
	if size := d.Size() + overhead; size > cap(all.sheets[e]) {
		all.sheets[e] = make([]byte, 0, max(size, sheetBytes))
	}
	all.made[e] = encode(all.sheets[e], d)
	all.sheets[e] = all.made[e][len(all.made[e]):]
	if cap(all.made[e]) > sheetBytes {
		all.sheets[e] = nil // a small piece in what is left would keep all of it alive
	}
}

// beginOffer readies d to be offered to some receivers.
func (l *live) beginOffer(d *Delivery, receivers int) {
	l.encodings.made, l.encodings.lasting = [encodingCount][]byte{}, receivers >= wideFanOut
	d.live = l
}
