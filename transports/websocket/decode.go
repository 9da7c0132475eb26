package websocket

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/segmentio/encoding/json"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// A ref is the client's number for an op, and for the subscription that it makes.
type ref int64

const noRef ref = -1

// refBits is as far as JavaScript counts exactly.
const refBits = 53

// An op is a decoded frame from the client.
type op interface {
	// perform answers the op, now or later, or returns the error to answer with.
	perform(c *conn, r ref) error
}

// header holds the fields that all ops have.
type header struct {
	Op  string  `json:"op"`
	Ref *uint64 `json:"ref"`
}

// An opKind is a row of the table of ops.
type opKind struct {
	new      func() op
	needsRef bool // its whole result is in its answer
	busy     bool // it tends to come in streams
}

var opKinds = map[string]opKind{
	"publish":     {new: newOp[publishOp], busy: true},
	"commit":      {new: newOp[commitOp], busy: true},
	"ack":         {new: newOp[settleOp], busy: true},
	"release":     {new: newOp[settleOp], busy: true},
	"extend":      {new: newOp[settleOp], busy: true},
	"reject":      {new: newOp[settleOp], busy: true},
	"request":     {new: newOp[requestOp], needsRef: true},
	"subscribe":   {new: newOp[subscribeOp], needsRef: true},
	"unsubscribe": {new: newOp[unsubscribeOp]},
	"presence":    {new: newOp[presenceOp], needsRef: true},
	"auth":        {new: newOp[authOp]},
	"ping":        {new: newOp[pingOp]},
}

const opNames = "subscribe, unsubscribe, publish, ack, release, extend, reject, commit, request, presence, auth, ping"

func newOp[T any, P interface {
	*T
	op
}]() op {
	return P(new(T))
}

// A decoded is a frame as far as it could be read. The ref is set if at all
// possible, so that even an error finds its way to the caller.
type decoded struct {
	op   op
	ref  ref
	busy bool
}

// decode reads a frame. The result keeps no part of it.
func decode(frame []byte) (decoded, error) {
	if d, ok := decodePublish(frame); ok {
		return d, nil
	}
	name, r, err := peek(frame)
	kind, known := opKinds[string(name)]
	switch {
	case err != nil:
	case name == nil:
		err = code.BadRequest.Errorf(`send one JSON object with an "op", such as {"op":"subscribe","ref":1,"topic":"chat/#"}`)
	case !known:
		err = code.BadRequest.Errorf("unknown op %.40q; the ops are: %s", name, opNames)
	case kind.needsRef && r == noRef:
		err = code.BadRequest.Errorf(`%s needs a "ref": a number of your choice, which the answer will carry`, name)
	}
	if err != nil {
		return decoded{ref: r}, err
	}
	o := kind.new()
	return decoded{o, r, kind.busy}, envelope.Parse(frame, o)
}

// decodePublish reads the commonest frame in one pass. It leaves all that is wrong for decode to explain.
func decodePublish(frame []byte) (d decoded, ok bool) {
	if !bytes.HasPrefix(frame, []byte(`{"op":"publish",`)) {
		return d, false
	}
	o := new(publishOp)
	if envelope.Parse(frame, o) != nil {
		return d, false
	}
	if o.Ref == nil {
		return decoded{o, noRef, true}, true
	}
	return decoded{o, ref(*o.Ref), true}, *o.Ref < 1<<refBits
}

// peek finds a frame's op and ref, and reads no further than it must.
func peek(frame []byte) (name []byte, r ref, err error) {
	const maxDepth = 1000 // bounds the tokenizer's memory; envelope.Parse allows less
	var tokens json.Tokenizer
	tokens.Reset(frame)
	defer tokens.Reset(nil) // gives back its stack

	r = noRef
	var key []byte
	for (name == nil || r == noRef) && tokens.Next() && tokens.Depth < maxDepth {
		switch {
		case tokens.Depth != 1 || tokens.Delim == ':' || tokens.Delim == ',':
		case tokens.IsKey:
			key = tokens.String()
		case string(key) == "op":
			name = tokens.String()
		case string(key) == "ref" && !tokens.Value.Null():
			n, err := strconv.ParseUint(string(tokens.Value), 10, refBits)
			if err != nil {
				return nil, noRef, code.BadRequest.Errorf("ref must be a whole number from 0 to 2^%d - 1", refBits)
			}
			r = ref(n)
		}
	}
	if tokens.Err != nil {
		return nil, r, code.BadRequest.Errorf("malformed JSON: %.200s", tokens.Err)
	}
	return name, r, nil
}

// perform does what a frame asks. It reports whether more is likely to follow soon.
func (c *conn) perform(frame []byte) (busy bool) {
	d, err := decode(frame)
	if err != nil && !utf8.Valid(frame) { // a frame that decodes is valid
		c.end(errNotUTF8)
		return true
	}
	if _, isAuth := d.op.(*authOp); err == nil && !isAuth && c.hub.Load() == nil {
		err = code.Unauthorized.Errorf(`with ?auth=op the first frame must be {"op":"auth","token":"..."}`)
	}
	if err == nil {
		err = d.op.perform(c, d.ref)
	}
	if err != nil {
		c.refuse(d.ref, err)
	}
	return d.busy
}
