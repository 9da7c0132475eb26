package durability

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/hubbub-mq/hubbub/hub/store"
)

const (
	volatileSubject = "volatile"

	// Messages travel in batches, each with its length in front.
	lengthBytes    = 4
	batchBytes     = 256 << 10
	maxQueuedBytes = 32 << 20 // on either side; past it, messages are dropped
)

// Peers returns the way to the other nodes, or nil for a single node.
func (s *Store) Peers() store.Peers {
	if s.peers == nil {
		return nil
	}
	return s.peers
}

// peers is [store.Peers] on core NATS. Publishing can block on a slow route, so
// Broadcast only queues, and whatever queues up meanwhile shares one message.
type peers struct {
	store *Store
	wake  chan struct{}

	mu          sync.Mutex
	batches     [][]byte
	queuedBytes int
}

func (p *peers) Broadcast(data []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	size := lengthBytes + len(data)
	if size > maxPayloadBytes || p.queuedBytes+size > maxQueuedBytes {
		return
	}
	if n := len(p.batches); n == 0 || len(p.batches[n-1])+size > batchBytes {
		p.batches = append(p.batches, nil)
	}
	batch := &p.batches[len(p.batches)-1]
	*batch = append(binary.LittleEndian.AppendUint32(*batch, uint32(len(data))), data...)
	p.queuedBytes += size
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// send publishes what is queued, until the store stops.
func (p *peers) send() {
	for {
		select {
		case <-p.store.stopped.Done():
			return
		case <-p.wake:
		}
		p.mu.Lock()
		batches := p.batches
		p.batches, p.queuedBytes = nil, 0
		p.mu.Unlock()
		e, _ := p.store.current()
		for _, batch := range batches {
			_ = e.volatile.Publish(volatileSubject, batch) // at most once
		}
	}
}

func (p *peers) Listen(ctx context.Context, receive func(data []byte)) error {
	_, err := persist(ctx, p.store, func(e *engine) (struct{}, error) { return struct{}{}, e.explain(e.listen(ctx, receive)) })
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (e *engine) listen(ctx context.Context, receive func(data []byte)) error {
	inbox, err := e.volatile.SubscribeSync(volatileSubject)
	if err != nil {
		return err
	}
	defer func() { _ = inbox.Unsubscribe() }()
	if err := inbox.SetPendingLimits(-1, maxQueuedBytes); err != nil {
		return err
	}
	for {
		msg, err := inbox.NextMsgWithContext(ctx)
		if errors.Is(err, nats.ErrSlowConsumer) {
			continue
		} else if err != nil {
			return err
		}
		for batch := msg.Data; len(batch) >= lengthBytes; {
			end := lengthBytes + int(binary.LittleEndian.Uint32(batch))
			if end < lengthBytes || end > len(batch) {
				break
			}
			receive(batch[lengthBytes:end:end])
			batch = batch[end:]
		}
	}
}
