package mqtt

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/mqtt/wire"
	"github.com/hubbub-mq/hubbub/transports/outbox"
)

const (
	protocol = "mqtt"

	// keepAliveSlack is added to the read deadline, which then need not move at every read.
	keepAliveSlack = 100 * time.Millisecond
	// maxUnreadAnswerBytes is how far a client may run ahead of a full outbox.
	// Up to there a slow subscriber's pings and acknowledgements are still read.
	maxUnreadAnswerBytes = 256 << 10
)

var (
	errGoodbye = errors.New("the client disconnected")
	errLost    = errors.New("the connection was lost")
)

// A conn is one client's connection. Its goroutine reads packets and calls
// the hub; the hub's callbacks write the answers and the deliveries.
type conn struct {
	server *Server
	out    *outbox.Conn

	// The handshake sets these, before the hub can call back.
	clientID string
	hub      *hub.Conn
	session  *hub.Session
	inbound  inbound
	outbound outbound

	// These belong to the reading goroutine.
	packets     *wire.Reader
	silence     time.Duration // how long the client may send nothing; 0 is forever
	deadlineSet time.Time
	drained     bool // the last read took all there was
	woken       bool // it followed one that did, and no PUBLISH has been handled since
	persistent  bool // CONNECT asked for a session that outlives the connection
	bridge      bool // the client is another broker
	goodbye     hub.Goodbye

	unreadAnswerBytes atomic.Int64
	ended             atomic.Bool

	mu       sync.Mutex
	dialect  wire.Dialect // written once, by the reading goroutine
	accepted bool         // CONNACK has been sent
	cause    error        // why the connection ended
}

func newConn(s *Server, socket net.Conn) *conn {
	_ = socket.SetDeadline(time.Now().Add(s.config.HandshakeTimeout)) // or else reading fails
	c := &conn{server: s, goodbye: hub.Goodbye{SendWill: true}}
	c.out = outbox.New(socket, func() { c.hub.Wake() })
	return c
}

func (c *conn) run() {
	c.packets = wire.NewReader(c)
	c.carryOn(c.handshake(c.packets))
}

// carryOn ends the connection after an error, or else reads on in a new goroutine.
// A stack that has grown stays twice as large as an idle client's needs to be.
func (c *conn) carryOn(err error) {
	if err != nil || c.ended.Load() {
		c.end(err)
		c.leave()
		return
	}
	c.moveDeadline()
	c.server.running.Go(c.read)
}

// read handles packets up to one that a pause is likely to follow.
func (c *conn) read() {
	for {
		f, err := c.packets.Next(c.server.config.MaxPacketBytes)
		if err == nil && !c.ended.Load() {
			err = c.handle(f)
		}
		if err != nil || c.ended.Load() || f.Type == wire.SUBSCRIBE || f.Type == wire.PINGREQ {
			c.carryOn(err)
			return
		}
	}
}

func (c *conn) handle(f wire.Frame) error {
	switch f.Type {
	case wire.PUBLISH:
		if c.woken {
			// Go wakes connections in the reverse of the order in which their bytes
			// came. Give way, so as not to overtake a SUBSCRIBE that arrived earlier.
			c.woken = false
			runtime.Gosched()
		}
		return c.inbound.publish(f)
	case wire.PUBACK, wire.PUBREC, wire.PUBREL, wire.PUBCOMP:
		ack, err := wire.DecodeAck(c.dialect.Version, f)
		switch {
		case err != nil:
			return err
		case ack.Type == wire.PUBREL:
			c.inbound.release(ack.PacketID)
			return nil
		}
		return c.outbound.settle(ack)
	case wire.SUBSCRIBE:
		return c.subscribe(f)
	case wire.UNSUBSCRIBE:
		return c.unsubscribe(f)
	case wire.PINGREQ:
		err := wire.CheckPing(c.dialect.Version, f)
		if err == nil {
			c.answer(wire.AppendPong)
		}
		return err
	case wire.DISCONNECT:
		return c.disconnect(f)
	case 0:
		return wire.MalformedPacket.Errorf("packet type 0 is reserved")
	default:
		return wire.ProtocolError.Errorf("a connected client may not send %s", f.Type) // [MQTT-3.1.0-2]
	}
}

func (c *conn) disconnect(f wire.Frame) error {
	d, err := wire.DecodeDisconnect(c.dialect.Version, f)
	if err != nil {
		return err
	}
	if d.SessionExpiry != nil {
		if *d.SessionExpiry > 0 && !c.persistent {
			return wire.ProtocolError.Errorf("DISCONNECT cannot set a session expiry when CONNECT set none")
		}
		c.goodbye.Expiry = new(sessionExpiry(*d.SessionExpiry))
	}
	c.goodbye.SendWill = d.Reason != wire.Success // [MQTT-3.14.4-3]
	return errGoodbye
}

// Read is the packet reader's source. It does what is due once per read and
// not once per packet, and returns only errors that [conn.end] understands.
func (c *conn) Read(p []byte) (int, error) {
	if c.unreadAnswerBytes.Load() > maxUnreadAnswerBytes {
		if err := c.out.WaitRoom(c.server.ctx); err != nil {
			return 0, c.readError(err)
		}
		c.unreadAnswerBytes.Store(0)
	}
	c.moveDeadline()
	n, err := c.out.Read(p)
	c.drained, c.woken = n < len(p), c.drained
	if err != nil {
		err = c.readError(err)
	}
	return n, err
}

func (c *conn) moveDeadline() {
	if c.silence > 0 && time.Since(c.deadlineSet) > keepAliveSlack {
		c.deadlineSet = time.Now()
		_ = c.out.SetReadDeadline(c.deadlineSet.Add(c.silence + keepAliveSlack)) // or else reading fails
	}
}

func (c *conn) readError(err error) error {
	err = cmp.Or(c.out.Err(), err)
	var network *net.OpError
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded) && c.session == nil:
		return fmt.Errorf("no CONNECT came within %s", c.server.config.HandshakeTimeout)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return wire.KeepAliveTimeout.Errorf("nothing came for %s, which is 1.5 times the keep-alive", c.silence) // [MQTT-3.1.2-22]
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, net.ErrClosed),
		errors.As(err, &network) && network.Op != "remote error": // which is a TLS alert, and worth a line
		return errLost
	}
	return err
}

// answer sends a packet that the client's own packet called for. It does not block.
func (c *conn) answer(encode func(dst []byte) []byte) {
	size := -1 // stays so if the connection has ended
	c.out.Append(func(dst []byte) []byte {
		dst = encode(dst)
		size = len(dst)
		return dst
	})
	if size == 0 {
		c.end(wire.PacketTooLarge.Errorf("an answer does not fit the client's own Maximum Packet Size"))
	} else if !c.out.HasRoom() {
		c.unreadAnswerBytes.Add(int64(size))
	}
}

func (c *conn) acknowledge(ack wire.Ack, detail string) {
	c.answer(func(dst []byte) []byte { return c.dialect.AppendAck(dst, ack, detail) })
}

// end closes the connection for the first cause that it is given, and tells the
// client where its version allows. It does not block, so callbacks may call it.
func (c *conn) end(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause != nil {
		return
	}
	c.cause = cause
	c.ended.Store(true)

	var last []byte
	switch {
	case errors.Is(cause, errGoodbye), errors.Is(cause, errLost):
	case c.accepted:
		last = c.dialect.AppendDisconnect(nil, reasonIn(wire.DISCONNECT, cause), cause.Error())
	default: // [MQTT-3.14.0-1]
		last = c.dialect.AppendRefusal(nil, reasonIn(wire.CONNACK, cause), cause.Error())
	}
	c.out.ShutdownWith(last)
}

// leave hands the session back to the hub, once the connection has ended.
func (c *conn) leave() {
	c.mu.Lock()
	cause := c.cause
	c.mu.Unlock()

	// A session that is not closed leaves its client time to come back to a restarted hub.
	if c.session != nil && !errors.Is(cause, errStopping) {
		c.goodbye.Reason = eventReason(cause)
		c.session.Close(c.goodbye)
	}
	if c.hub != nil {
		c.hub.Close()
	}
	if !errors.Is(cause, errGoodbye) && !errors.Is(cause, errLost) && !errors.Is(cause, errStopping) && code.Of(cause) != code.Disconnected {
		c.warn("closed an MQTT connection", cause)
	}
	_ = c.out.Close()
	c.server.forget(c)
}

func (c *conn) warn(text string, cause error) {
	c.server.log.warn(text, "client", fmt.Sprintf("%.128s", c.clientID),
		"address", c.out.RemoteAddr().String(), "cause", fmt.Sprintf("%.512s", cause))
}
