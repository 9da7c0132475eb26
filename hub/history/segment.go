package history

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/topic"
)

// A segment holds no pointers but its own two, so the collector never walks it.
type segment struct {
	last   uint64 // its newest message
	topics []byte // in order: a name, a count, and each message's distance below last
	table  []byte // where each topic starts, as a uint32
}

func (x *Index) seal() segment {
	last := x.recent[len(x.recent)-1].seq
	byName := map[string][]uint32{}
	for i, e := range x.recent {
		name := x.name(e)
		byName[name] = append(byName[name], uint32(i))
	}
	table := make([]byte, 0, 4*len(byName))
	c := codec.Writer(nil)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		table = binary.LittleEndian.AppendUint32(table, uint32(len(c.Buffer())))
		c.StringView(&name)
		c.Len(len(byName[name]))
		for _, i := range byName[name] {
			distance := last - x.recent[i].seq
			codec.Int(&c, &distance)
		}
	}
	return segment{last, bytes.Clone(c.Buffer()), table}
}

// open returns the i-th topic, and a reader of its messages.
func (s *segment) open(i int) (name string, c codec.Coder) {
	c = codec.Reader(s.topics[binary.LittleEndian.Uint32(s.table[4*i:]):])
	c.StringView(&name)
	return name, c
}

// seek returns the place of the first topic that is not before name.
func (s *segment) seek(name string) int {
	return sort.Search(len(s.table)/4, func(i int) bool {
		other, _ := s.open(i)
		return other >= name
	})
}

func (s *segment) visit(filter string, r Range, found func(name string, seq uint64)) {
	prefix, misses := topic.Prefix(filter), 0
	for i := s.seek(prefix); i < len(s.table)/4; i++ {
		name, c := s.open(i)
		switch misses++; {
		case !strings.HasPrefix(name, prefix) || prefix == filter && name != filter:
			return
		case topic.Match(filter, name):
			for range c.Len(0) {
				var distance uint64
				codec.Int(&c, &distance)
				if seq := s.last - distance; seq > r.After && seq <= r.Through {
					found(name, seq)
				}
			}
			misses = 0
		case misses > topic.SkipAfter:
			next := topic.Skip(filter, name)
			if next == "" {
				return
			}
			i, misses = s.seek(next)-1, 0
		}
	}
}
