package mqtttest

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"
)

// patience is how long a packet may take on a busy machine.
const patience = 30 * time.Second

// A Client is one connection. Its methods fail the test when they are disappointed.
type Client struct {
	Version Version
	// What CONNACK said.
	SessionPresent bool
	Properties     Properties

	t      testing.TB
	conn   net.Conn
	reader *bufio.Reader
	early  [][]byte // packets that overtook an awaited answer
	lastID uint16
}

// New returns a client that has sent nothing on conn, and closes it on cleanup.
func New(t testing.TB, conn net.Conn, v Version) *Client {
	t.Cleanup(func() { _ = conn.Close() })
	return &Client{Version: v, t: t, conn: conn, reader: bufio.NewReader(conn)}
}

// Dial returns a client that has sent nothing.
func Dial(t testing.TB, address string, v Version) *Client {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	return New(t, conn, v)
}

// Connect returns a client that has been accepted.
func Connect(t testing.TB, address string, o Options) *Client {
	t.Helper()
	return Dial(t, address, o.Version).Handshake(o)
}

// Handshake sends CONNECT, and expects to be accepted.
func (c *Client) Handshake(o Options) *Client {
	c.t.Helper()
	c.Send(o.Packet())
	if reason := c.Connack(); reason != 0 {
		c.t.Fatalf("refused with 0x%02X %v", reason, c.Properties)
	}
	return c
}

// Connack expects a CONNACK, and returns its reason.
func (c *Client) Connack() byte {
	c.t.Helper()
	d := c.body(CONNACK, c.Next())
	fields := d.take(2)
	if c.SessionPresent = fields[0] == 1; c.Version == 5 {
		c.Properties = d.properties()
	}
	return fields[1]
}

// Send writes packets in one piece.
func (c *Client) Send(packets ...[]byte) {
	c.t.Helper()
	_ = c.conn.SetWriteDeadline(time.Now().Add(patience))
	if _, err := c.conn.Write(slices.Concat(packets...)); err != nil {
		c.t.Fatal(err)
	}
}

// Drop closes the connection without a word.
func (c *Client) Drop() { _ = c.conn.Close() }

// Disconnect sends DISCONNECT with the given fields, and waits for the server to close.
func (c *Client) Disconnect(fields ...any) {
	c.t.Helper()
	c.Send(Packet(DISCONNECT, fields...))
	c.WantClosed()
}

func (c *Client) read() ([]byte, error) {
	_ = c.conn.SetReadDeadline(time.Now().Add(patience))
	first, err := c.reader.ReadByte()
	if err != nil {
		return nil, err
	}
	length, err := binary.ReadUvarint(c.reader)
	if err != nil {
		return nil, err
	}
	body := make([]byte, length)
	_, err = io.ReadFull(c.reader, body)
	return Packet(first, body), err
}

// Next returns the next packet.
func (c *Client) Next() []byte {
	c.t.Helper()
	return c.await(func([]byte) bool { return true })
}

// Peek returns the next packet, and leaves it to be read again.
func (c *Client) Peek() []byte {
	c.t.Helper()
	packet := c.Next()
	c.early = slices.Insert(c.early, 0, packet)
	return packet
}

func (c *Client) await(wanted func(packet []byte) bool) []byte {
	c.t.Helper()
	for i := 0; ; i++ {
		if i == len(c.early) {
			packet, err := c.read()
			if err != nil {
				c.t.Fatalf("waiting for a packet, with %.100q unread: %v", c.early, err)
			}
			c.early = append(c.early, packet)
		}
		if packet := c.early[i]; wanted(packet) {
			c.early = slices.Delete(c.early, i, i+1)
			return packet
		}
	}
}

func isPublish(packet []byte) bool { return packet[0]&0xF0 == PUBLISH }

func (c *Client) body(first byte, packet []byte) *decoder {
	c.t.Helper()
	if packet[0] != first {
		c.t.Fatalf("got %.200q, want a packet that starts with 0x%02X", packet, first)
	}
	d := decoder(packet[1:])
	d.varint()
	return &d
}

// Want expects exactly this packet next.
func (c *Client) Want(want []byte) {
	c.t.Helper()
	if got := c.Next(); !bytes.Equal(got, want) {
		c.t.Fatalf("got %.200q, want %.200q", got, want)
	}
}

// WantClosed expects the server to close without another packet.
func (c *Client) WantClosed() {
	c.t.Helper()
	if packet, err := c.read(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) || len(c.early) > 0 {
		c.t.Fatalf("got %.200q (%v), want the connection closed", append(c.early, packet), err)
	}
}

// WantDisconnect expects the server to close, on version 5 with this reason.
func (c *Client) WantDisconnect(reason byte) {
	c.t.Helper()
	if c.Version == 5 {
		if d := c.body(DISCONNECT, c.Next()); (*d)[0] != reason {
			c.t.Fatalf("disconnected with %q, want reason 0x%02X", *d, reason)
		}
	}
	c.WantClosed()
}

// WantAck expects the next packet other than a PUBLISH to be this acknowledgement, and returns its reason.
func (c *Client) WantAck(first byte, id uint16) byte {
	c.t.Helper()
	d := c.answer(first, id)
	if len(*d) == 0 {
		return 0
	}
	return d.take(1)[0]
}

func (c *Client) answer(first byte, id uint16) *decoder {
	c.t.Helper()
	d := c.body(first, c.await(func(packet []byte) bool { return !isPublish(packet) }))
	if got := d.uint16(); got != id {
		c.t.Fatalf("0x%02X came for packet %d, want %d", first, got, id)
	}
	return d
}

// Ping returns once the server has read all that was sent.
func (c *Client) Ping() {
	c.t.Helper()
	c.Send(Packet(PINGREQ))
	c.await(func(packet []byte) bool { return packet[0] == PINGRESP })
}

// WantQuiet expects nothing to come before the answer to a ping.
func (c *Client) WantQuiet() {
	c.t.Helper()
	if c.Ping(); len(c.early) > 0 {
		c.t.Fatalf("got %.200q, want nothing", c.early)
	}
}
