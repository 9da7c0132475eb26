package websocket

import (
	"strconv"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// fields appends some of an object's JSON fields, with no comma before or after.
type fields func(dst []byte) []byte

// tell sends any frame but a message. Its number, a "ref" or a "sub", is left
// out if it is noRef, and so is more if it is nil.
func (c *conn) tell(op, numberName string, number ref, more fields) {
	c.socket.Append(func(dst []byte) []byte {
		dst = appendFrame(dst, textFrame, func(dst []byte) []byte {
			dst = appendOpening(dst, op, numberName, number)
			if more != nil {
				dst = more(append(dst, ','))
			}
			return append(dst, '}')
		})
		c.answerBytes.Add(int64(len(dst)))
		return dst
	})
}

func appendOpening(dst []byte, op, numberName string, number ref) []byte {
	dst = append(append(append(dst, `{"op":"`...), op...), '"')
	if number == noRef {
		return dst
	}
	dst = append(append(append(dst, `,"`...), numberName...), `":`...)
	return strconv.AppendInt(dst, int64(number), 10)
}

// succeed answers an op, if it asked for an answer.
func (c *conn) succeed(r ref, result fields) {
	if r != noRef {
		c.tell("ok", "ref", r, result)
	}
}

func (c *conn) fail(r ref, err error) { c.tell("error", "ref", r, problem(err)) }

func problem(err error) fields {
	return func(dst []byte) []byte {
		dst = envelope.AppendString(append(dst, `"code":`...), string(code.Of(err)))
		return envelope.AppendField(dst, "detail", err.Error())
	}
}

// field is one field whose value is of our own making, and so can be encoded.
func field(name string, value any) fields {
	return func(dst []byte) []byte {
		dst, err := envelope.Append(append(envelope.AppendString(dst, name), ':'), value)
		if err != nil {
			panic(err)
		}
		return dst
	}
}

// and returns f followed by next.
func (f fields) and(next fields) fields {
	return func(dst []byte) []byte { return next(append(f(dst), ',')) }
}
