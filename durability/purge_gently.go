package durability

import (
	"context"
	"io"
	"os"
	"time"
)

const (
	// A gentle purge drops this many blocks, and two more for each that was written since the last.
	gentleBlocks = 4
	// pieceBytes is freed in a fraction of a millisecond.
	pieceBytes = 1 << 20
)

// purgeGently drops a few whole blocks. Within a block, JetStream would write
// a tombstone for each frame or copy the rest, and hold up appends meanwhile.
func (s *Store) purgeGently(ctx context.Context, first, before uint64) error {
	files := s.dir.files(logStream)
	blocks, err := files.Blocks()
	if err != nil || len(blocks) == 0 {
		return err
	}
	limit, newest := gentleBlocks, int64(blocks[len(blocks)-1])
	if previous := s.newestAtPurge.Swap(newest); previous > 0 {
		limit += 2 * int(max(newest-previous, 0))
	}
	var edge uint64
	for i := 1; i <= limit && i < len(blocks); i++ {
		next := files.FirstSequence(blocks[i])
		if next == 0 || next > before {
			break
		}
		edge = next
		// JetStream reads a block that it has not used lately, and then frees it. Both are done here instead.
		if file, err := files.Open(blocks[i-1], os.O_RDWR); err == nil {
			if i <= gentleBlocks { // a purge of more is of recent ones
				warm(ctx, file)
			}
			defer shred(ctx, file)
		}
	}
	return s.purgeInSteps(ctx, first, edge)
}

// warm brings a file into the page cache.
func warm(ctx context.Context, file *os.File) {
	for pause(ctx, time.Millisecond) {
		if _, err := io.CopyN(io.Discard, file, pieceBytes/2); err != nil {
			return
		}
	}
}

// shred closes a file. If it has been deleted, it first gives back its space a little at a time.
func shred(ctx context.Context, file *os.File) {
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || !unlinked(info) { // a replica may not have got that far
		return
	}
	for size := info.Size() - pieceBytes; size > 0 && file.Truncate(size) == nil && pause(ctx, time.Millisecond); {
		size -= pieceBytes
	}
}
