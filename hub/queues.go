package hub

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/state"
	"github.com/hubbub-mq/hubbub/hub/topic"
)

type (
	// QueueSettings is what a user decides about a queue. Zero values are the defaults.
	QueueSettings = state.QueueSettings
	// QueueInfo is a queue at one moment.
	QueueInfo = state.QueueInfo
)

// The defaults and limits of a queue's settings.
const (
	DefaultLease       = state.DefaultLease
	DefaultMaxAttempts = 10

	maxQueueTopics = 1000
	maxRetrySteps  = 100
	maxAttempts    = 1_000_000
)

var validName = regexp.MustCompile(`^[\pL\pN_][\pL\pN\pM_.-]{0,127}$`)

// CheckName returns an error unless name can name a queue, a channel or the like.
func CheckName(what, name string) error {
	if !validName.MatchString(name) {
		return code.BadRequest.Errorf("%.140q cannot name a %s; use up to 128 letters, digits, _, . and -, starting with neither of the last two", name, what)
	}
	return nil
}

func (c *Conn) checkSettings(s *QueueSettings) error {
	s.Lease, s.MaxAttempts = cmp.Or(s.Lease, DefaultLease), cmp.Or(s.MaxAttempts, DefaultMaxAttempts)
	switch {
	case len(s.Topics) > maxQueueTopics:
		return code.TooLarge.Errorf("topics has %d filters and the limit is %d; use wildcards", len(s.Topics), maxQueueTopics)
	case s.MaxAttempts < 1 || s.MaxAttempts > maxAttempts:
		return code.BadRequest.Errorf("max_attempts must be from 1 to %d", maxAttempts)
	case len(s.Retry) > maxRetrySteps || slices.ContainsFunc(s.Retry, func(d time.Duration) bool { return d < 0 || d > message.MaxDelay }):
		return code.BadRequest.Errorf(`retry is up to %d waits from 0s to 366d, such as ["1s","1m"]; the last one repeats`, maxRetrySteps)
	case s.TTL < 0 || s.TTL > maxTTL:
		return code.BadRequest.Errorf("ttl must be positive and under 140 years; leave it out to keep messages")
	case s.MaxMessages < 0 || s.DropOldest && s.MaxMessages == 0:
		return code.BadRequest.Errorf("max_messages must be above zero, and overflow needs it")
	case s.MaxMessages > math.MaxInt32: // so that a store opens on a 32-bit machine too
		return code.BadRequest.Errorf("max_messages may be at most %d; leave it out for no limit", math.MaxInt32)
	case s.Where != "" && len(s.Topics) == 0:
		return code.BadRequest.Errorf("where filters the messages of topics, and this queue has none; add topics")
	}
	for _, filter := range s.Topics {
		if c.options.Internal && firstLevel(filter) == replyPrefix {
			continue // a bridge carries replies back
		}
		if err := checkBinding(filter); err != nil {
			return err
		}
	}
	if s.Where != "" {
		if _, err := c.hub.filters.get(s.Where); err != nil {
			return err
		}
	}
	return checkLease(s.Lease)
}

// checkBinding returns an error unless a queue can be bound to filter.
func checkBinding(filter string) error {
	if level := firstLevel(filter); level == QueuePrefix || level == replyPrefix || level == state.SharePrefix {
		return code.BadTopic.Errorf("%.100q is an address and not a topic; a queue gets what is sent to $queue/NAME without being bound", filter)
	}
	return cmp.Or(topic.CheckSpelling(filter), topic.CheckFilter(filter))
}

// PutQueue creates a queue, or replaces its settings and keeps its messages.
// A new queue with a start is owed the history from there on.
func (c *Conn) PutQueue(ctx context.Context, name string, s QueueSettings, start *Point) (created bool, err error) {
	if err := c.checkAdmin("configure queues"); err != nil {
		return false, err
	}
	if !c.options.Internal { // the hub's own queues have names that users cannot take
		err = CheckName("queue", name)
	}
	if err = cmp.Or(err, c.checkSettings(&s)); err != nil {
		return false, err
	}
	var after uint64
	if _, unknown := c.hub.queue(name); start != nil && unknown != nil {
		if after, err = c.hub.rewindPoint(*start); err != nil {
			return false, err
		}
	} else {
		start = nil
	}
	// A queue with part of its history would pass for a whole one, so this goes on if the caller leaves.
	own, err := c.hub.Connect(ConnOptions{Identity: &access.Identity{Name: c.Identity().Name, Admin: true}, Protocol: requestProtocol, RemoteAddr: c.options.RemoteAddr})
	if err != nil {
		return false, err
	}
	defer own.Close()
	return own.putQueue(context.WithoutCancel(ctx), &state.PutQueue{Name: name, Settings: s, Hold: start != nil}, after)
}

func (c *Conn) putQueue(ctx context.Context, op *state.PutQueue, after uint64) (created bool, err error) {
	h := c.hub
	applied, err := administer(ctx, c, "configure queues", op.Name, op)
	if err == nil {
		err = h.awaitPeers(ctx)
	}
	if !applied.Created || !op.Hold {
		return applied.Created, err
	}
	// Messages that were checked just before the queue existed have no verdict from it, and are in the history by now.
	if err = cmp.Or(err, h.commit(ctx)); err == nil {
		_, err = c.refill(ctx, op.Name, op.Settings, after, view(h, (*state.State).Seq))
	}
	if err != nil {
		h.note(&state.DeleteQueue{OnQueue: state.OnQueue{Name: op.Name}})
	}
	return err == nil, err
}

// DeleteQueue deletes a queue and all its messages.
func (c *Conn) DeleteQueue(ctx context.Context, name string) error {
	_, err := administer(ctx, c, "delete queues", name, &state.DeleteQueue{OnQueue: state.OnQueue{Name: name}})
	return err
}

// PauseQueue stops or resumes leasing. A paused queue still takes messages.
func (c *Conn) PauseQueue(ctx context.Context, name string, paused bool) error {
	action := "resume queues"
	if paused {
		action = "pause queues"
	}
	_, err := administer(ctx, c, action, name, &state.Pause{OnQueue: state.OnQueue{Name: name}, Paused: paused})
	return err
}

// PurgeQueue drops all of a queue's messages, and returns how many.
func (c *Conn) PurgeQueue(ctx context.Context, name string) (int, error) {
	op, err := administer(ctx, c, "purge queues", name, &state.Purge{OnQueue: state.OnQueue{Name: name}})
	return op.Count, err
}
