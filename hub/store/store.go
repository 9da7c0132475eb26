// Package store declares what the hub needs from storage.
package store

import (
	"context"
	"errors"
	"io"
	"iter"
)

// MaxFrameBytes is the largest frame that the hub appends.
const MaxFrameBytes = 7 << 20

var (
	// ErrPurged reports a frame that was purged.
	ErrPurged = errors.New("frame was purged")
	// ErrDamaged reports that something which was stored is missing or has changed.
	ErrDamaged = errors.New("store is damaged")
)

// A Store holds all of a hub's durable state. It is safe for concurrent use.
type Store interface {
	Log
	Checkpoints

	// Epoch names this line of history. It is random, never zero, the same on
	// all nodes, and new after a restore or a repair.
	Epoch() uint64

	// Space reports this node's disk use. It is cheap enough to call many times a second.
	Space() (Space, error)
}

// A Frame is one record of the log. Indexes start at 1 and have no holes.
type Frame struct {
	Index uint64
	Data  []byte
}

// A Log keeps frames in one order for all nodes. Nobody changes a frame's
// bytes once they have been passed in or out, so both sides may keep them.
type Log interface {
	// Append returns once frame would survive a power cut. After an error the
	// frame may be stored all the same. A node makes one call at a time.
	Append(ctx context.Context, frame []byte) error

	// Follow yields every frame after the given index, in order, until ctx ends.
	// It rides out passing failures, and stops after yielding an error.
	Follow(ctx context.Context, after uint64) iter.Seq2[Frame, error]

	// Read returns a frame that Follow has yielded or a checkpoint refers to.
	Read(ctx context.Context, index uint64) ([]byte, error)

	// Glance is Read for a frame that is needed only briefly. It may reuse and
	// replace *room, and the frame is then valid until room is used again.
	Glance(ctx context.Context, index uint64, room *[]byte) ([]byte, error)

	// Bounds returns the oldest and the newest index: 1 and 0 for a new log.
	Bounds(ctx context.Context) (first, last uint64, err error)

	// Purge gives back the space of the frames before the given index.
	// It always keeps the newest frame. Unless eager it spares the
	// appends, and does only a part: enough to keep up if it is called each second.
	Purge(ctx context.Context, before uint64, eager bool) error
}

// A Checkpoint describes a saved copy of the hub's state.
type Checkpoint struct {
	Index uint64 // the last frame that it reflects
	Needs uint64 // the oldest frame that holds a body it refers to, at most Index+1

	// Set by the store.
	ID    uint64 // rises with each save; two checkpoints may share an Index
	Bytes int64
}

// Checkpoints keeps the last two checkpoints that were saved whole.
type Checkpoints interface {
	// SaveCheckpoint stores what write produces. It returns once that would
	// survive a power cut; after a failure the earlier checkpoints still stand.
	SaveCheckpoint(ctx context.Context, c Checkpoint, write func(io.Writer) error) error

	// Checkpoints lists what is kept, newest first.
	Checkpoints(ctx context.Context) ([]Checkpoint, error)

	// LoadCheckpoint returns what was saved, with its checksums verified.
	LoadCheckpoint(ctx context.Context, c Checkpoint) ([]byte, error)
}

// Space is a node's disk use.
type Space struct {
	UsedBytes int64 // by the log and the checkpoints
	FreeBytes int64 // left on the file system
}

// Peers carries volatile messages between the nodes of a cluster: in order
// from each sender, at most once, and not back to the sender.
type Peers interface {
	// Broadcast does not block, and does not keep data.
	Broadcast(data []byte)

	// Listen calls receive, which may keep data, until ctx ends.
	Listen(ctx context.Context, receive func(data []byte)) error
}
