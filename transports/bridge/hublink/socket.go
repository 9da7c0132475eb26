package hublink

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

const (
	pulseInterval = 15 * time.Second
	// silence counts from the last byte and not the last frame, which on a thin link can take minutes.
	silence = 3 * pulseInterval

	bufferBytes = 16 << 10
	// maxGoodbyeBytes is what a close frame has room for.
	maxGoodbyeBytes = 123
)

// A socket carries frames. One goroutine reads, and any may write.
type socket struct {
	ws            *websocket.Conn
	maxFrameBytes int

	mu   sync.Mutex
	pace link.Pace
}

// newSocket returns a socket that tells the other hub why l has ended, and closes.
func newSocket(l *link.Life, h *hub.Hub, ws *websocket.Conn) *socket {
	s := &socket{ws: ws, maxFrameBytes: max(h.Limits().BodyBytes, batchBytes) + frameSlack}
	ws.SetReadLimit(int64(s.maxFrameBytes))
	l.Go(func(ctx context.Context) error {
		<-ctx.Done()
		why := "it is stopping, or its bridge was changed"
		if cause := context.Cause(ctx); code.Of(cause) != code.Internal {
			why = cause.Error()
		}
		why = strings.ToValidUTF8(why[:min(len(why), maxGoodbyeBytes)], "")
		_ = ws.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseGoingAway, why), time.Now().Add(time.Second))
		return ws.Close()
	})
	return s
}

func (s *socket) write(ctx context.Context, frame []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	w, err := s.ws.NextWriter(websocket.BinaryMessage)
	if err != nil {
		return explain(err)
	}
	for part := range slices.Chunk(frame, bufferBytes) {
		if err := s.pace.Wait(ctx, len(part)); err != nil {
			return err
		}
		if _, err := w.Write(part); err != nil {
			return explain(err)
		}
	}
	return explain(w.Close())
}

func (s *socket) read() (kind byte, payload []byte, err error) {
	var frame bytes.Buffer
	var r io.Reader
	if err = s.expectMore(); err == nil {
		_, r, err = s.ws.NextReader()
	}
	for err == nil {
		if _, err = io.CopyN(&frame, r, bufferBytes); err == nil {
			err = s.expectMore()
		}
	}
	switch {
	case r == nil || !errors.Is(err, io.EOF):
		return 0, nil, explain(err)
	case frame.Len() == 0:
		return 0, nil, errMalformed
	}
	return frame.Bytes()[0], frame.Bytes()[1:], nil
}

func (s *socket) expectMore() error { return s.ws.SetReadDeadline(time.Now().Add(silence)) }

func explain(err error) error {
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok && closed.Code == websocket.CloseGoingAway {
		return fmt.Errorf("the other hub closed the link: %s", closed.Text)
	}
	if websocket.IsCloseError(err, websocket.CloseAbnormalClosure) {
		return errors.New("the link was cut with no goodbye: the other hub has crashed, or the network or a proxy dropped it")
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return fmt.Errorf("the other hub has been silent for %s", silence)
	}
	if err != nil {
		return fmt.Errorf("the link was cut: %w", err)
	}
	return nil
}

func (s *socket) greet(ctx context.Context, h *hub.Hub, g greeting) error {
	g.Version, g.storeID, g.BodyBytes = version, storeOf(h), h.Limits().BodyBytes
	text, err := json.Marshal(g)
	if err != nil {
		return err
	}
	return s.write(ctx, append([]byte{frameGreeting}, text...))
}

func (s *socket) readGreeting() (g greeting, err error) {
	kind, payload, err := s.read()
	switch {
	case err != nil:
		return g, err
	case kind != frameGreeting || json.Unmarshal(payload, &g) != nil:
		return g, errMalformed
	case g.Error != "":
		return g, fmt.Errorf("the other hub refuses the bridge: %s", g.Error)
	case g.Version != version:
		return g, code.BadRequest.Errorf("the hubs speak versions %d and %d of the bridge protocol; upgrade the older", version, g.Version)
	case hub.CheckName("hub", g.Hub) != nil:
		return g, errMalformed
	}
	return g, nil
}
