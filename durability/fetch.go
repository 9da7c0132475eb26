package durability

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/hubbub-mq/hubbub/hub/store"
)

// A batch ends with the message that takes it past either bound, far below
// what makes NATS drop messages. JetStream holds up appends while it reads one.
const (
	maxBatchMessages = 512
	maxBatchBytes    = 512 << 10
)

// fetchTimeout is how long a replica has to answer, before the leader is asked.
const fetchTimeout = 5 * time.Second

var errPastEnd = errors.New("it has not been written")

func missing(s stream, sequence uint64, why error) error {
	if s == logStream {
		return fmt.Errorf("frame %d: %w", sequence, why)
	}
	return fmt.Errorf("checkpoint chunk %d: %w", sequence, why)
}

func (e *engine) bounds(ctx context.Context, s stream) (Span, error) {
	info, err := e.info(ctx, s)
	if err != nil {
		return Span{}, err
	}
	return Span{info.State.FirstSeq, info.State.LastSeq}, nil
}

// fetch returns from one to count consecutive messages, verified and unsealed.
func (e *engine) fetch(ctx context.Context, s stream, first uint64, count int) ([][]byte, error) {
	if found := e.readFiles(s, first, count, nil); len(found) > 0 {
		return found, nil
	}
	if found, at := e.fetchNearby(ctx, s, first, count); len(found) > 0 && at == first {
		return found, nil
	}
	// A replica may be behind, or damaged. Only the leader can say that a message is missing.
	before, err := e.bounds(ctx, s)
	if err != nil {
		return nil, err
	}
	if first > before.Last {
		return nil, missing(s, first, errPastEnd)
	}
	stored, err := e.message(ctx, s, server.JSApiMsgGetRequest{Seq: first})
	if err != nil {
		return nil, err
	}
	if stored != nil {
		if data, ok := unseal(stored.Data); ok {
			return [][]byte{data}, nil
		}
	}
	after, err := e.bounds(ctx, s)
	if err != nil {
		return nil, err
	}
	if first < after.First {
		return nil, missing(s, first, store.ErrPurged)
	}
	return nil, missing(s, first, fmt.Errorf("%w: it is missing or has changed; stop the hub and run `hubbub check`", store.ErrDamaged))
}

// readFiles returns those of the messages that this node's own files have whole.
func (e *engine) readFiles(s stream, first uint64, count int, room *[]byte) (found [][]byte) {
	for _, sealed := range e.files[s].Read(first, count, room) {
		data, ok := unseal(sealed)
		if !ok {
			break
		}
		found = append(found, data)
	}
	return found
}

// fetchNearby asks the nearest replica for messages from a sequence on, and returns
// the first consecutive ones that it has, with where they start. Failure finds nothing.
func (e *engine) fetchNearby(ctx context.Context, s stream, from uint64, count int) (found [][]byte, first uint64) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	replies := make(chan *nats.Msg, count+1)
	inbox, err := e.bulk.ChanSubscribe(e.bulk.NewInbox(), replies)
	if err != nil {
		return nil, 0
	}
	defer func() { _ = inbox.Unsubscribe() }()
	request := fmt.Appendf(nil, `{"seq":%d,"batch":%d,"max_bytes":%d}`, from, count, maxBatchBytes)
	if e.bulk.PublishRequest(fmt.Sprintf(server.JSDirectMsgGetT, s), inbox.Subject, request) != nil {
		return nil, 0
	}
	for len(found) < count {
		select {
		case reply := <-replies:
			sequence, data, ok := unsealMessage(reply)
			if len(found) == 0 {
				first = sequence
			}
			if !ok || sequence != first+uint64(len(found)) {
				return found, first // the end of the batch, or a hole that JetStream stepped over
			}
			found = append(found, data)
		case <-ctx.Done():
			return found, first
		case <-e.ctx.Done():
			return found, first
		}
	}
	return found, first
}

// unsealMessage opens a stored message that JetStream has sent us.
func unsealMessage(msg *nats.Msg) (sequence uint64, data []byte, ok bool) {
	sequence, err := strconv.ParseUint(msg.Header.Get(server.JSSequence), 10, 64)
	data, ok = unseal(msg.Data)
	return sequence, data, ok && err == nil
}
