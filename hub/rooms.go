package hub

import (
	"slices"
	"sync"

	"github.com/hubbub-mq/hubbub/hub/state"
)

var (
	publishRooms rooms[state.Publish]
	settleRooms  rooms[state.Settle]
	leaseRooms   rooms[state.Lease]
)

// rooms lends slices for the length of one call, which a batch would otherwise allocate.
type rooms[T any] struct{ pool sync.Pool }

// A room is a slice on loan. All of it is zero at first.
type room[T any] struct {
	items []T
	from  *rooms[T]
}

// take returns a room of n items.
func (rs *rooms[T]) take(n int) *room[T] {
	r, ok := rs.pool.Get().(*room[T])
	if !ok {
		r = &room[T]{from: rs}
	}
	r.items = slices.Grow(r.items, n)[:n]
	return r
}

func (r *room[T]) leave() {
	clear(r.items)
	r.items = r.items[:0]
	r.from.pool.Put(r)
}
