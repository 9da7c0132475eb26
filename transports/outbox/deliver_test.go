package outbox

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"testing"
)

// A frame holds back writers as the hub does while it delivers one.
type frame struct{ deferred []func() }

func (f *frame) Defer(start func()) { f.deferred = append(f.deferred, start) }

func (f *frame) end() {
	for _, start := range f.deferred {
		start()
	}
	f.deferred = nil
}

func TestLentAndCopiedBytesArriveInOrderAndLentOnesStayUnchanged(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	choose := rand.New(random)
	sheet := make([]byte, 4<<20)
	_, _ = random.Read(sheet)
	original := slices.Clone(sheet)

	near, far := net.Pipe()
	c, got := New(near, nil), make(chan []byte)
	go func() {
		all, _ := io.ReadAll(far)
		got <- all
	}()
	var want []byte
	var f frame
	for rest := sheet; len(rest) > 40_000; {
		size := []int{0, 1, 150, 150, 150, 150, 150, 900, 5000, 40_000}[choose.IntN(10)]
		piece := Piece{rest[:size], choose.IntN(20) > 0}
		rest = rest[size:]
		switch choose.IntN(30) {
		case 0: // it is for someone else
		case 1:
			c.Deliver(&f, func(dst []byte) []byte { return append(dst, "head"...) }, piece, []byte("tail"))
			want = append(append(append(want, "head"...), piece.Bytes...), "tail"...)
		case 2:
			_, _ = c.Write([]byte("answer"))
			want = append(want, "answer"...)
		case 3:
			f.end()
		default:
			c.Deliver(&f, nil, piece, nil)
			want = append(want, piece.Bytes...)
		}
	}
	f.end()
	_ = c.Close()
	if all := <-got; !bytes.Equal(all, want) || !bytes.Equal(sheet, original) {
		t.Errorf("%d bytes were sent and %d came; the same: %v; the lent ones unchanged: %v",
			len(want), len(all), bytes.Equal(all, want), bytes.Equal(sheet, original))
	}
}

func TestNothingFollowsASeal(t *testing.T) {
	near, far := net.Pipe()
	c := New(near, nil)
	c.Seal([]byte("last"))
	_, err := c.Write([]byte("more"))
	took := c.Deliver(nil, nil, Piece{Bytes: []byte("more")}, nil)
	c.Shutdown()
	if all, _ := io.ReadAll(far); string(all) != "last" || err == nil || took {
		t.Errorf("the peer got %q; the write gave %v and the delivery %v", all, err, took)
	}
	_ = c.Close()
}
