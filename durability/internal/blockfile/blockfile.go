// Package blockfile reads the files of a JetStream stream without changing them.
//
// JetStream's own recovery truncates a block at its first bad record and says
// nothing, so damage has to be found, and salvaged, before JetStream starts.
// While it runs, a [Reader] gets at old messages more cheaply than JetStream does.
package blockfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/minio/highwayhash"
)

// A record is laid out, little-endian, as
//
//	length(4) sequence(8) time(8) subjectLength(2) subject [headersLength(4) headers] payload hash(8)
const (
	headBytes = 22
	hashBytes = 8

	hasHeadersBit = 1 << 31 // of the length
	skippedBit    = 1 << 63 // of the sequence
	tombstoneBit  = 1 << 62 // of the sequence

	// Beyond any real stream. They spare hashing nearly all that is no record.
	maxSequence     = 1 << 48
	maxSubjectBytes = 64
)

// Kind says what a record stands for.
type Kind int

// The kinds of record.
const (
	Message    Kind = iota
	Tombstone       // the message with this sequence was purged
	Skipped         // a replica caught up past this sequence, which was already purged
	Unreadable      // bytes that are no record
)

// A Record is one entry of a block. Its slices are part of the block's bytes.
type Record struct {
	Kind             Kind
	Offset           int
	Sequence         uint64
	Subject, Payload []byte
}

// A Stream is the directory of one stream, whose last element is the stream's name.
type Stream string

// Path returns the file of a block.
func (s Stream) Path(block int) string {
	return filepath.Join(string(s), "msgs", strconv.Itoa(block)+".blk")
}

// Blocks lists the numbers of the stream's blocks, oldest first.
func (s Stream) Blocks() ([]int, error) {
	entries, err := os.ReadDir(filepath.Join(string(s), "msgs"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var blocks []int
	for _, entry := range entries {
		name, isBlock := strings.CutSuffix(entry.Name(), ".blk")
		if block, err := strconv.Atoi(name); isBlock && err == nil {
			blocks = append(blocks, block)
		}
	}
	slices.Sort(blocks)
	return blocks, nil
}

// SettingsIntact reports whether the stream's settings match their checksum.
// JetStream ignores a stream whose settings do not.
func (s Stream) SettingsIntact() (bool, error) {
	settings, settingsErr := os.ReadFile(filepath.Join(string(s), "meta.inf"))
	sum, sumErr := os.ReadFile(filepath.Join(string(s), "meta.sum"))
	if err := errors.Join(settingsErr, sumErr); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	hash := newHash(filepath.Base(string(s)))
	_, _ = hash.Write(settings)
	return string(sum) == hex.EncodeToString(hash.Sum(nil)), nil
}

// Read loads a block into buffer and passes each of its records to visit. Past
// unreadable bytes it resumes at the next record that matches its hash.
func (s Stream) Read(block int, buffer *bytes.Buffer, visit func(*Record)) error {
	if err := readFile(s.Path(block), buffer); err != nil {
		return err
	}
	data, hash := buffer.Bytes(), s.hash(block)
	var record Record
	for offset, lost := 0, false; offset < len(data); {
		size := record.parse(data[offset:], hash)
		if size == 0 {
			record = Record{Kind: Unreadable}
		}
		if record.Offset = offset; size > 0 || !lost {
			visit(&record)
		}
		offset, lost = offset+max(size, 1), size == 0
	}
	return nil
}

func readFile(path string, buffer *bytes.Buffer) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	buffer.Reset()
	buffer.Grow(int(info.Size()) + bytes.MinRead)
	_, err = buffer.ReadFrom(file)
	return err
}

// parse reads the record that data starts with and returns its size, or 0 if there is none.
func (r *Record) parse(data []byte, hash *highwayhash.Digest64) int {
	le := binary.LittleEndian
	if len(data) < headBytes+hashBytes {
		return 0
	}
	length, sequence := le.Uint32(data), le.Uint64(data[4:])
	size, subjectEnd := int(length&^hasHeadersBit), headBytes+int(le.Uint16(data[20:]))
	bodyStart := subjectEnd
	if length&hasHeadersBit != 0 {
		bodyStart += 4
	}
	r.Sequence = sequence &^ (skippedBit | tombstoneBit)
	if size > len(data) || size < bodyStart+hashBytes || r.Sequence >= maxSequence {
		return 0
	}
	r.Subject, r.Payload = data[headBytes:subjectEnd], data[bodyStart:size-hashBytes]
	if !r.plausible() {
		return 0
	}
	hash.Reset()
	_, _ = hash.Write(data[4:20])
	_, _ = hash.Write(r.Subject)
	_, _ = hash.Write(r.Payload)
	if hash.Sum64() != le.Uint64(data[size-hashBytes:]) {
		return 0
	}
	if bodyStart > subjectEnd {
		headersBytes := int64(le.Uint32(data[subjectEnd:])) // not covered by the hash
		if headersBytes > int64(len(r.Payload)) || !bytes.HasSuffix(r.Payload[:headersBytes], []byte("\r\n\r\n")) {
			return 0
		}
		r.Payload = r.Payload[headersBytes:]
	}
	switch {
	case sequence&tombstoneBit != 0:
		r.Kind = Tombstone
	case sequence&skippedBit != 0:
		r.Kind = Skipped
	default:
		r.Kind = Message
	}
	return size
}

// plausible reports whether r is empty, as a tombstone is, or has a subject like ours.
func (r *Record) plausible() bool {
	if len(r.Subject) == 0 {
		return len(r.Payload) == 0
	}
	return len(r.Subject) <= maxSubjectBytes && 'a' <= r.Subject[0] && r.Subject[0] <= 'z'
}

func (s Stream) hash(block int) *highwayhash.Digest64 {
	return newHash(fmt.Sprintf("%s-%d", filepath.Base(string(s)), block))
}

func newHash(name string) *highwayhash.Digest64 {
	key := sha256.Sum256([]byte(name))
	hash, err := highwayhash.NewDigest64(key[:])
	if err != nil {
		panic(err) // only for a key of the wrong size
	}
	return hash
}
