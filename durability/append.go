package durability

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/hubbub-mq/hubbub/hub/store"
)

// Append implements [store.Log].
func (s *Store) Append(ctx context.Context, frame []byte) error {
	if len(frame) > store.MaxFrameBytes {
		return fmt.Errorf("a frame of %d bytes is over the limit of %d", len(frame), store.MaxFrameBytes)
	}
	select {
	case s.appending <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	e, err := s.running(ctx)
	if err != nil {
		<-s.appending
		return err
	}
	s.sealed = seal(s.sealed[:0], frame)
	if !e.clustered {
		return s.appendAlone(ctx, e, frame)
	}
	defer func() { <-s.appending }()
	index, err := e.publish(ctx, e.appends, &nats.Msg{Subject: frameSubject, Header: nats.Header{}, Data: s.sealed})
	// If another node's frame came first, both are on their way from the leader.
	if err == nil && index == s.tail.lastIndex()+1 {
		s.tail.add(index, frame)
	}
	return err
}

// appendAlone needs no timer, id or inbox per frame: in one process an
// acknowledgement is lost only with the engine. It releases s.appending.
func (s *Store) appendAlone(ctx context.Context, e *engine, frame []byte) error {
	if err := e.appends.PublishRequest(frameSubject, e.ackInbox, s.sealed); err != nil {
		e.fail(err)
	}
	select {
	case ack := <-e.acks:
		return s.settle(e, ack, frame)
	case <-e.ctx.Done():
		return s.settle(e, nil, frame)
	case <-ctx.Done():
	}
	// Followers must hear of the frame all the same, and the next append must
	// not take this acknowledgement for its own. Close waits on s.appending.
	go func() {
		var ack *nats.Msg
		select {
		case ack = <-e.acks:
		case <-e.ctx.Done():
		}
		_ = s.settle(e, ack, frame)
	}()
	return ctx.Err()
}

// settle acts on the acknowledgement of frame, which is nil if the engine failed.
func (s *Store) settle(e *engine, ack *nats.Msg, frame []byte) error {
	defer func() { <-s.appending }()
	if ack == nil {
		return context.Cause(e.ctx)
	}
	index, err := parseAck(ack)
	if err == nil {
		err = s.marks.raise(extent{Last: index})
	}
	if err != nil {
		e.fail(err) // the restart finds out whether the frame was stored
		return err
	}
	s.tail.add(index, frame)
	return nil
}

// parseAck returns the sequence that JetStream stored a message under.
func parseAck(ack *nats.Msg) (uint64, error) {
	// The usual answer for a frame is not worth a JSON decoder.
	if digits, ok := bytes.CutPrefix(ack.Data, []byte(`{"stream":"`+logStream+`","seq":`)); ok {
		if sequence, err := strconv.ParseUint(string(bytes.TrimSuffix(digits, []byte("}"))), 10, 64); err == nil {
			return sequence, nil
		}
	}
	var answer server.JSPubAckResponse
	switch err := json.Unmarshal(ack.Data, &answer); {
	case answer.Error != nil:
		return 0, answer.Error
	case err != nil || answer.PubAck == nil:
		return 0, fmt.Errorf("JetStream answered a write with %q %v", ack.Data, ack.Header)
	}
	return answer.Sequence, nil
}
