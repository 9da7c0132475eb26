package outbox_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/transports/outbox"
)

func loopback(t *testing.T) (*outbox.Conn, net.Conn) {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = ln.Close() }()
	far, err := net.Dial("tcp", ln.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	near, err := ln.Accept()
	if err != nil {
		t.Fatal(err)
	}
	out := outbox.New(near, nil)
	t.Cleanup(func() { _, _ = far.Close(), out.Close() })
	return out, far
}

func TestEchoesSmallAndLargePiecesOverTCP(t *testing.T) {
	out, peer := loopback(t)
	echoed := make(chan error, 1)
	go func() {
		_, err := io.CopyBuffer(out, out, make([]byte, 1000))
		echoed <- err
	}()
	for _, size := range []int{1, 100, 5000, 4 << 20, 1} {
		want, got := make([]byte, size), make([]byte, size)
		rand.Read(want)
		if _, err := peer.Write(want); err != nil {
			t.Fatal(err)
		}
		if _, err := io.ReadFull(peer, got); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%d bytes came back changed (%v)", size, err)
		}
	}
	_ = peer.Close()
	if err := <-echoed; err != nil {
		t.Fatalf("the stream ended with %v, want EOF", err)
	}
}

func TestReadKeepsItsDeadline(t *testing.T) {
	out, _ := loopback(t)
	_ = out.SetDeadline(time.Now().Add(time.Millisecond))
	if _, err := out.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
}

func TestLastWordsOfAPeerOutliveAFailedWrite(t *testing.T) {
	out, peer := loopback(t)
	if _, err := io.WriteString(peer, "goodbye"); err != nil {
		t.Fatal(err)
	}
	_ = peer.Close()
	for out.Err() == nil {
		_, _ = out.Write([]byte{0})
		time.Sleep(time.Millisecond)
	}
	if got, _ := io.ReadAll(out); string(got) != "goodbye" {
		t.Fatalf("read %q", got)
	}
}

func TestAPeerThatIsStillSendingGetsOurLastWords(t *testing.T) {
	out, peer := loopback(t)
	out.ShutdownWith([]byte("go away"))
	if _, err := out.Write([]byte("too late")); !errors.Is(err, net.ErrClosed) {
		t.Fatalf("writing after the last words gave %v", err)
	}
	if got, err := io.ReadAll(peer); string(got) != "go away" {
		t.Fatalf("read %q (%v)", got, err)
	}
	for range 10 { // a closed socket would answer the first with a reset
		if _, err := peer.Write([]byte{0}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAPeerThatStopsReadingHoldsUpNobodyAndMissesNothing(t *testing.T) {
	stalled, slowPeer := loopback(t)
	brisk, quickPeer := loopback(t)
	want := make([]byte, 12<<20) // more than the kernel will hold
	rand.Read(want)
	for piece := range slices.Chunk(want, 3001) {
		stalled.Deliver(nil, func(dst []byte) []byte { return append(dst, piece[0]) }, outbox.Piece{Bytes: piece[1:], Lasting: true}, nil)
		if _, err := brisk.Write(piece[:1]); err != nil {
			t.Fatal(err)
		}
		if _, err := quickPeer.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
	}
	got := make([]byte, len(want))
	if _, err := io.ReadFull(slowPeer, got); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("the bytes arrived changed (%v)", err)
	}
}
