package durability

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	// In a cluster a request may go to a leader that is gone, so it is made in attempts.
	attemptTimeout = 500 * time.Millisecond
	attemptPerByte = 200 * time.Nanosecond // lets a large message cross a slow link
	retryPause     = 20 * time.Millisecond
	// clusterPatience outlasts an election, which takes up to 9 s.
	clusterPatience = 20 * time.Second
)

var errNoLeader = errors.New("the cluster has no leader; a majority of its nodes must be running and in touch")

// retry repeats try, which moves up to the given bytes, while it fails for want
// of a leader. A single node needs one try.
func (e *engine) retry(ctx context.Context, bytes int, try func(context.Context) error) error {
	if !e.clustered {
		return e.explain(try(ctx))
	}
	timeout := attemptTimeout + time.Duration(bytes)*attemptPerByte
	for start := time.Now(); ; {
		attemptCtx, cancel := context.WithTimeout(ctx, timeout)
		err := try(attemptCtx)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			timeout += timeout / 4 // the leader may be there, and slow
		}
		switch {
		case !isPassing(err) || e.ctx.Err() != nil:
			return e.explain(err)
		case !pause(ctx, retryPause):
			return ctx.Err()
		case time.Since(start) > clusterPatience:
			return errNoLeader
		}
	}
}

// explain replaces an error that only follows from the engine's failure by its cause.
func (e *engine) explain(err error) error {
	if errors.Is(err, nats.ErrConnectionClosed) {
		e.fail(err)
	}
	if err != nil && !e.server.JetStreamEnabled() {
		e.fail(errDisabled)
	}
	if err != nil && e.ctx.Err() != nil {
		return context.Cause(e.ctx)
	}
	return err
}

// isPassing reports whether err comes of a change of leader.
func isPassing(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrNoResponders) || errors.Is(err, errNoLeader) ||
		isAPIError(err, server.JSClusterNotAvailErr, server.JSClusterNotLeaderErr, server.JSStreamOfflineErr,
			server.JSStreamDuplicateMessageConflict)
}

func isAPIError(err error, ids ...server.ErrorIdentifier) bool {
	apiErr, ok := errors.AsType[*server.ApiError](err)
	return ok && server.IsNatsErr(apiErr, ids...)
}

// pause waits for d, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return ctx.Err() == nil
	}
}
