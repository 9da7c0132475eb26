package hub

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/store"
)

// Config is a node's settings. Start from [DefaultConfig].
type Config struct {
	Store  store.Store
	Peers  store.Peers // nil unless the node is one of a cluster
	Node   string
	Logger *slog.Logger

	// The history reaches back this far, in time and in bytes of log.
	History      time.Duration
	HistoryBytes int64

	// Publishes are refused past these. A MaxStoreBytes of zero is no limit.
	MaxStoreBytes int64
	MinFreeBytes  int64 // on the store's file system
	MaxStateBytes int64 // of memory

	Limits Limits
	// StrictChannels refuses messages on topics that no channel declares.
	StrictChannels bool

	// OnFrame, if set, is told of each frame that this node has stored. It must not block.
	OnFrame func(FrameStats)
	// AwaitInput, if set, returns once the transports have handled the bytes that had
	// already come. A busy node calls it before it stores a frame, which they then join,
	// and between the turns of a flood of volatile messages.
	AwaitInput func()
}

// Limits bound what clients can ask of one node.
type Limits struct {
	BodyBytes          int
	Connections        int     // open at once; HTTP requests do not count
	Subscriptions      int     // for each connection or session
	PublishesPerSecond float64 // for each identity; zero is no limit
}

const defaultNode = "hub"

// MinStoreBytes is the smallest store that leaves room to reclaim space in.
const MinStoreBytes = 16 << 20

// DefaultConfig returns the default settings, with no Store.
func DefaultConfig() Config {
	return Config{
		History: 24 * time.Hour, HistoryBytes: 1 << 30,
		MaxStoreBytes: 10 << 30, MinFreeBytes: 256 << 20, MaxStateBytes: 2 << 30,
		Limits: Limits{BodyBytes: message.DefaultMaxBodyBytes, Connections: 1_000_000, Subscriptions: 10_000},
	}
}

func (c *Config) check() error {
	c.Node = cmp.Or(c.Node, defaultNode)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	switch l := c.Limits; {
	case c.Store == nil:
		return errors.New("the hub has no store")
	case c.History < 0 || c.HistoryBytes < 0 || c.MinFreeBytes < 0 || l.PublishesPerSecond < 0:
		return errors.New("the history, the free space to keep and the publish rate cannot be negative")
	case c.MaxStoreBytes != 0 && c.MaxStoreBytes < MinStoreBytes:
		return fmt.Errorf("--max-store is %d bytes; give at least 16MiB", c.MaxStoreBytes)
	case l.BodyBytes < 1 || l.BodyBytes > message.MaxBatchBytes:
		return fmt.Errorf("the largest message is set to %d bytes; give up to 4MiB", l.BodyBytes)
	case l.Connections < 1 || l.Subscriptions < 1 || c.MaxStateBytes < 1:
		return errors.New("the limits on connections, subscriptions and state must be above zero")
	}
	return nil
}
