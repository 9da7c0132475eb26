package blockfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/minio/highwayhash"
)

// windowBytes is how much is read at a time, and about how far apart a block's marks are.
const windowBytes = 32 << 10

var windows = sync.Pool{New: func() any { return new([windowBytes]byte) }}

// A Reader finds messages in the files of a running stream. To get one message
// JetStream loads its whole block of 8 MiB, and holds up appends meanwhile.
//
// The files may change at any moment, so a Reader trusts only a record that
// matches its hash, and finding nothing proves nothing. It is safe for concurrent use.
type Reader struct {
	Stream Stream

	mu     sync.Mutex
	blocks []*block // oldest first
}

// A block is what is known of one file.
type block struct {
	number int
	first  uint64 // no message in it is older

	mu    sync.Mutex
	file  fs.FileInfo // that the marks are of: a purge can replace it
	marks []mark      // ascending, as far as it has been read
	hash  *highwayhash.Digest64
}

// A mark says where a message's record starts.
type mark struct {
	sequence uint64
	offset   int64
}

// Read returns the payloads of up to count consecutive messages from a sequence on.
// A large one comes alone, and in room if that is not nil.
func (r *Reader) Read(sequence uint64, count int, room *[]byte) [][]byte {
	if found := r.blockOf(sequence).read(r.Stream, sequence, count, room); len(found) > 0 {
		return found
	}
	r.list()
	return r.blockOf(sequence).read(r.Stream, sequence, count, room)
}

// blockOf returns the only known block that can hold a message, or nil.
func (r *Reader) blockOf(sequence uint64) *block {
	r.mu.Lock()
	defer r.mu.Unlock()
	after, _ := slices.BinarySearchFunc(r.blocks, sequence+1, func(b *block, s uint64) int { return cmp.Compare(b.first, s) })
	if after == 0 {
		return nil
	}
	return r.blocks[after-1]
}

// list learns of new blocks, and forgets those that are gone.
func (r *Reader) list() {
	r.mu.Lock()
	defer r.mu.Unlock()
	numbers, _ := r.Stream.Blocks()
	var blocks []*block
	for _, number := range numbers {
		if i, known := slices.BinarySearchFunc(r.blocks, number, func(b *block, n int) int { return cmp.Compare(b.number, n) }); known {
			blocks = append(blocks, r.blocks[i])
		} else if first := r.Stream.FirstSequence(number); first > 0 {
			blocks = append(blocks, &block{number: number, first: first})
		}
	}
	r.blocks = blocks
}

func (b *block) read(s Stream, sequence uint64, count int, room *[]byte) (found [][]byte) {
	if b == nil {
		return nil
	}
	file, err := s.Open(b.number, os.O_RDONLY)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !os.SameFile(info, b.file) {
		b.file, b.marks, b.hash = info, []mark{{}}, s.hash(b.number)
	}
	after, _ := slices.BinarySearchFunc(b.marks, sequence+1, func(m mark, s uint64) int { return cmp.Compare(m.sequence, s) })

	w := newWalk(file, b.marks[after-1].offset)
	defer w.close()
	for w.next() && w.offset+int64(w.size) <= info.Size() {
		if last := b.marks[len(b.marks)-1]; w.offset >= last.offset+windowBytes && w.sequence > last.sequence {
			b.marks = append(b.marks, mark{w.sequence, w.offset})
		}
		if w.sequence < sequence {
			continue
		}
		if len(found) > 0 && w.size > len(w.window) {
			break
		}
		var record Record
		if w.sequence != sequence+uint64(len(found)) || record.parse(w.record(room), b.hash) == 0 {
			break
		}
		if found = append(found, record.Payload); len(found) == count || len(w.window) < w.size+headBytes {
			break
		}
	}
	if len(found) == 0 {
		b.file = nil // in case the marks have misled
	}
	return found
}

// A walk goes from one message's record to the next by their lengths, unverified.
type walk struct {
	file   *os.File
	buffer *[windowBytes]byte

	offset   int64
	size     int
	sequence uint64
	window   []byte // what has been read from offset on
}

func newWalk(file *os.File, offset int64) walk {
	return walk{file: file, buffer: windows.Get().(*[windowBytes]byte), offset: offset}
}

func (w *walk) close() { windows.Put(w.buffer) }

func (w *walk) next() bool {
	for {
		w.offset, w.window = w.offset+int64(w.size), w.window[min(w.size, len(w.window)):]
		if len(w.window) < headBytes {
			n, _ := w.file.ReadAt(w.buffer[:], w.offset)
			if w.window = w.buffer[:n]; n < headBytes {
				return false
			}
		}
		w.size, w.sequence = int(binary.LittleEndian.Uint32(w.window)&^hasHeadersBit), binary.LittleEndian.Uint64(w.window[4:])
		if w.size < headBytes+hashBytes {
			return false
		}
		if w.sequence > 0 && w.sequence < maxSequence { // neither a tombstone nor a skip
			return true
		}
	}
}

// record returns a copy of the current record, or nil if it cannot be read.
func (w *walk) record(room *[]byte) []byte {
	if w.size <= len(w.window) {
		return bytes.Clone(w.window[:w.size])
	}
	if room == nil {
		room = new([]byte)
	}
	*room = slices.Grow((*room)[:0], w.size)
	data := (*room)[:w.size]
	held := copy(data, w.window)
	if _, err := w.file.ReadAt(data[held:], w.offset+int64(held)); err != nil {
		return nil
	}
	return data
}

// FirstSequence returns the sequence of a block's first message, unverified, or 0 if it has none.
func (s Stream) FirstSequence(block int) uint64 {
	file, err := s.Open(block, os.O_RDONLY)
	if err != nil {
		return 0
	}
	defer func() { _ = file.Close() }()
	w := newWalk(file, 0)
	defer w.close()
	if !w.next() {
		return 0
	}
	return w.sequence
}

// Open opens a block. Unlike [os.OpenFile], on Windows it lets JetStream delete the file meanwhile.
func (s Stream) Open(block, flag int) (*os.File, error) {
	dir, name := filepath.Split(s.Path(block))
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	return root.OpenFile(name, flag, 0)
}
