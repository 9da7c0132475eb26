package outbox_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"
	"pgregory.net/rapid"

	"github.com/hubbub-mq/hubbub/transports/outbox"
)

// pipe returns an outbox and its peer, with no buffer between them.
func pipe(t *testing.T, onRoom func()) (*outbox.Conn, net.Conn) {
	near, far := net.Pipe()
	out := outbox.New(near, onRoom)
	t.Cleanup(func() { _, _ = far.Close(), out.Close() })
	return out, far
}

func write(t *testing.T, out *outbox.Conn, size int) {
	t.Helper()
	if _, err := out.Write(make([]byte, size)); err != nil {
		t.Fatal(err)
	}
}

func TestBytesArriveInOrderBeforeTheClose(t *testing.T) {
	sizes := rapid.SliceOfN(rapid.OneOf(rapid.IntRange(0, 1500), rapid.IntRange(0, 100_000)), 0, 30)
	rapid.Check(t, func(r *rapid.T) {
		out, peer := pipe(t, nil)
		got := make(chan []byte, 1)
		go func() {
			all, _ := io.ReadAll(peer)
			got <- all
		}()
		var want []byte
		for i, size := range sizes.Draw(r, "sizes") {
			p := bytes.Repeat([]byte{byte(i)}, size)
			want = append(want, p...)
			if rapid.Bool().Draw(r, "append") {
				out.Append(func(dst []byte) []byte { return append(dst, p...) })
			} else if _, err := out.Write(p); err != nil {
				r.Fatal(err)
			}
		}
		out.Shutdown()
		if all := <-got; !bytes.Equal(all, want) {
			r.Fatalf("got %d bytes that differ from the %d written", len(all), len(want))
		}
	})
}

func TestWritesGatherWhileThePeerIsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out, peer := pipe(t, nil)
		write(t, out, 1)
		synctest.Wait()
		for range 100 {
			write(t, out, 10)
		}
		for _, want := range []int{1, 1000} {
			if n, err := peer.Read(make([]byte, 2000)); n != want {
				t.Fatalf("read %d bytes (%v), want %d at once", n, err, want)
			}
		}
	})
}

func TestRoomIsAnnouncedWhenThePeerCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var announced atomic.Int32
		out, peer := pipe(t, func() { announced.Add(1) })
		write(t, out, outbox.SoftLimitBytes)
		waited := make(chan error, 1)
		go func() { waited <- out.WaitRoom(t.Context()) }()
		synctest.Wait()
		if out.HasRoom() || len(waited) > 0 || announced.Load() > 0 {
			t.Fatal("a full outbox claims to have room")
		}

		if _, err := io.CopyN(io.Discard, peer, outbox.SoftLimitBytes); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		if err := <-waited; err != nil || !out.HasRoom() || announced.Load() != 1 {
			t.Fatalf("waited: %v, room: %v, announcements: %d", err, out.HasRoom(), announced.Load())
		}
	})
}

func TestStalledPeerIsCutOffButASlowOneIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out, peer := pipe(t, nil)
		write(t, out, 2*outbox.SoftLimitBytes)
		for range 20 {
			time.Sleep(25 * time.Second)
			if _, err := peer.Read(make([]byte, 1)); err != nil {
				t.Fatalf("a slow peer was cut off: %v", err)
			}
		}
		if err := out.WaitRoom(t.Context()); !errors.Is(err, outbox.ErrStalled) {
			t.Fatalf("got %v, want ErrStalled", err)
		}
		if _, err := out.Read(make([]byte, 1)); err == nil {
			t.Fatal("the owner can still read")
		}
	})
}

func TestWritingPastTheHardLimitEndsTheConnection(t *testing.T) {
	out, _ := pipe(t, nil)
	write(t, out, outbox.HardLimitBytes)
	if _, err := out.Write([]byte{0}); !errors.Is(err, outbox.ErrOverflow) {
		t.Fatalf("got %v, want ErrOverflow", err)
	}
}

func TestCloseGivesUpOnAPeerThatDoesNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out, _ := pipe(t, nil)
		write(t, out, 1)
		start := time.Now()
		_ = out.Close()
		if took := time.Since(start); took != 2*time.Second {
			t.Fatalf("Close took %s", took)
		}
	})
}

func TestCarriesAWebSocketOverTLS(t *testing.T) {
	want := bytes.Repeat([]byte("hubbub"), 50_000)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ws, err := new(websocket.Upgrader).Upgrade(outbox.Hijacking(w, nil), r, nil)
		if err != nil {
			t.Error(err)
			return
		}
		if err := ws.WriteMessage(websocket.BinaryMessage, want); err != nil {
			t.Error(err)
		}
		_ = ws.NetConn().(*outbox.Conn).Close()
	}))
	defer server.Close()

	dialer := websocket.Dialer{TLSClientConfig: server.Client().Transport.(*http.Transport).TLSClientConfig}
	ws, response, err := dialer.Dial(strings.Replace(server.URL, "https", "wss", 1), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = response.Body.Close(), ws.Close() }()
	if _, got, err := ws.ReadMessage(); !bytes.Equal(got, want) {
		t.Fatalf("got %d bytes (%v), want %d", len(got), err, len(want))
	}
}
