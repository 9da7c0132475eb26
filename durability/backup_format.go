package durability

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/hubbub-mq/hubbub/hub/store"
)

// A backup is backupMagic and then records: the header, the chunks of the
// checkpoint, the frames. A record is its length, its bytes, and the checksum of
// all the records up to there, so that none can be dropped or moved unnoticed.
const (
	backupMagic   = "hubbub backup\n"
	backupVersion = 1
)

type backupHeader struct {
	Version    int               `json:"version"`
	First      uint64            `json:"first"`
	Last       uint64            `json:"last"`
	Checkpoint *backupCheckpoint `json:"checkpoint,omitempty"`
}

type backupCheckpoint struct {
	Index uint64 `json:"index"`
	Needs uint64 `json:"needs"`
	Bytes int64  `json:"bytes"`
}

type recordWriter struct {
	w        *bufio.Writer // keeps its first error, for Flush to return
	checksum uint32
	err      error
}

func (w *recordWriter) write(data []byte) {
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(data)))
	w.checksum = extendChecksum(w.checksum, length, data)
	_, _ = w.w.Write(length)
	_, _ = w.w.Write(data)
	_, w.err = w.w.Write(binary.LittleEndian.AppendUint32(length[:0], w.checksum))
}

func extendChecksum(checksum uint32, length, data []byte) uint32 {
	return crc32.Update(crc32.Update(checksum, castagnoli, length), castagnoli, data)
}

type recordReader struct {
	r        *bufio.Reader
	checksum uint32
	offset   int64 // of the next record
}

func (r *recordReader) header() (header backupHeader, err error) {
	magic := make([]byte, len(backupMagic))
	if _, err := io.ReadFull(r.r, magic); string(magic) != backupMagic {
		if err != nil && !isCutShort(err) {
			return header, fmt.Errorf("read the backup: %w", err)
		}
		return header, errors.New("this is not a backup made by `hubbub backup`")
	}
	r.offset = int64(len(magic))
	encoded, err := r.read()
	if err != nil {
		return header, err
	}
	if err := json.Unmarshal(encoded, &header); err != nil {
		return header, r.damaged("has no header")
	}
	if header.Version > backupVersion {
		return header, fmt.Errorf("the backup has version %d, and this hubbub knows up to %d; use a newer one", header.Version, backupVersion)
	}
	return header, nil
}

func (r *recordReader) read() ([]byte, error) {
	var length [4]byte
	if err := r.fill(length[:]); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(length[:])
	if size > store.MaxFrameBytes {
		return nil, r.damaged("has changed")
	}
	record := make([]byte, size+crc32.Size)
	if err := r.fill(record); err != nil {
		return nil, err
	}
	if r.checksum = extendChecksum(r.checksum, length[:], record[:size]); r.checksum != binary.LittleEndian.Uint32(record[size:]) {
		return nil, r.damaged("has changed")
	}
	r.offset += int64(len(length) + len(record))
	return record[:size], nil
}

// end fails unless the backup ends here.
func (r *recordReader) end() error {
	_, err := r.r.ReadByte()
	switch {
	case err == nil:
		return r.damaged("goes on past its end")
	case !errors.Is(err, io.EOF):
		return fmt.Errorf("read the backup: %w", err)
	}
	return nil
}

func (r *recordReader) fill(data []byte) error {
	_, err := io.ReadFull(r.r, data)
	switch {
	case isCutShort(err):
		return r.damaged("is cut short")
	case err != nil:
		return fmt.Errorf("read the backup: %w", err)
	}
	return nil
}

func isCutShort(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

func (r *recordReader) damaged(how string) error {
	return fmt.Errorf("the backup %s after byte %d, and cannot be used; take or copy it again", how, r.offset)
}
