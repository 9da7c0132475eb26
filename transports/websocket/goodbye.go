package websocket

import (
	"compress/flate"
	"context"
	"errors"
	"io"
	"time"

	gorilla "github.com/gorilla/websocket"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// lingerTimeout is how long a client has to answer our close frame.
const lingerTimeout = time.Second

// errNotUTF8 fails the connection, as RFC 6455 demands in section 8.1.
var errNotUTF8 = errors.New("a text frame is not UTF-8")

// closeCodes says how each reason to end a connection reads on the wire.
var closeCodes = map[code.Code]int{
	code.BadRequest:   gorilla.ClosePolicyViolation,
	code.TooLarge:     gorilla.ClosePolicyViolation,
	code.Timeout:      gorilla.ClosePolicyViolation,
	code.Unavailable:  gorilla.CloseServiceRestart,
	code.LimitReached: gorilla.CloseTryAgainLater,
	code.Unauthorized: 4401,
	code.Forbidden:    4403,
	code.Disconnected: 4403,
}

// A strangerError is the failure of a connection's first op, which ends it.
type strangerError struct {
	error
	ref ref
}

func (e strangerError) Unwrap() error { return e.error }

// sayGoodbye tells the client why its connection has ended, and makes the reader notice.
func (c *conn) sayGoodbye() {
	c.goodbye.Do(func() {
		cause := context.Cause(c.ctx)
		if why, ours := errors.AsType[code.Code](cause); ours {
			c.explain(why, cause)
		} else if errors.Is(cause, gorilla.ErrReadLimit) {
			c.sendClose(gorilla.CloseMessageTooBig, code.TooLarge)
		} else if _, corrupt := errors.AsType[flate.CorruptInputError](cause); corrupt || errors.Is(cause, errNotUTF8) {
			c.sendClose(gorilla.CloseInvalidFramePayloadData, code.BadRequest)
		}
		// For any other cause the link is broken, or gorilla has sent the close frame.
		_ = c.socket.SetReadDeadline(time.Now().Add(lingerTimeout))
	})
}

func (c *conn) explain(why code.Code, cause error) {
	r := noRef
	if first, ok := errors.AsType[strangerError](cause); ok {
		r = first.ref
	}
	c.fail(r, cause)
	closeCode, known := closeCodes[why]
	if !known {
		closeCode = gorilla.CloseInternalServerErr
	}
	c.sendClose(closeCode, why)
}

func (c *conn) sendClose(closeCode int, reason code.Code) {
	// It fails only if a close frame has gone already.
	_ = c.ws.WriteControl(gorilla.CloseMessage, gorilla.FormatCloseMessage(closeCode, string(reason)), time.Time{})
}

// linger discards what the client still sends, up to its close frame. Closing
// a socket with unread bytes resets it, which can destroy our last frames.
func (c *conn) linger() {
	var err error
	for err == nil {
		_, _, err = c.ws.NextReader()
	}
	if _, said := errors.AsType[*gorilla.CloseError](err); !said {
		_, _ = io.Copy(io.Discard, &c.socket) // gorilla has lost its place among the frames
	}
}
