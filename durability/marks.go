package durability

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"sync"
)

var errBadMarks = errors.New("the file " + marksFile + ", which says how far the log reaches, is missing or has changed")

// An extent is what a single node must still hold. JetStream cannot tell a lost
// tail from one never written, nor a lost head from a purged one.
type extent struct {
	First, Last uint64 // frames
	Checkpoint  uint64 // the ID of the newest
}

func (x extent) encode() []byte {
	var fields [24]byte
	binary.LittleEndian.PutUint64(fields[0:], x.First)
	binary.LittleEndian.PutUint64(fields[8:], x.Last)
	binary.LittleEndian.PutUint64(fields[16:], x.Checkpoint)
	return seal(make([]byte, 0, 32), fields[:])
}

func (d directory) readExtent() (x extent, err error) {
	sealed, err := os.ReadFile(d.path(marksFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return x, err
	}
	fields, ok := unseal(sealed)
	if _, err := binary.Decode(fields, binary.LittleEndian, &x); err != nil || !ok {
		return extent{}, errBadMarks
	}
	return x, nil
}

// marks keeps an extent in a file, which it overwrites in place within one
// sector. It is raised after an append and not synced: a power cut can leave it
// behind the log, never ahead. A nil *marks records nothing.
type marks struct {
	file *os.File

	mu     sync.Mutex
	extent extent
}

func (d directory) openMarks() (*marks, error) {
	x, err := d.readExtent()
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(d.path(marksFile), os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	return &marks{file: file, extent: x}, nil
}

// raise moves each mark up to that of to, where that is higher.
func (m *marks) raise(to extent) error {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	to = extent{max(to.First, m.extent.First), max(to.Last, m.extent.Last), max(to.Checkpoint, m.extent.Checkpoint)}
	if to == m.extent {
		return nil
	}
	if _, err := m.file.WriteAt(to.encode(), 0); err != nil {
		return err
	}
	m.extent = to
	return nil
}

// raiseDurably is raise that survives a power cut.
func (m *marks) raiseDurably(to extent) error {
	if err := m.raise(to); err != nil || m == nil {
		return err
	}
	return m.file.Sync()
}

func (m *marks) close() error {
	if m == nil {
		return nil
	}
	return errors.Join(m.file.Sync(), m.file.Close())
}
