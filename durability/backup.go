package durability

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/hubbub-mq/hubbub/hub/store"
)

// Backup writes the newest checkpoint, and the frames from the oldest that it
// needs to the newest there is now. Meanwhile appends go on, and purges wait.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
	e, err := s.running(ctx)
	if err != nil {
		return err
	}
	// A purge that is already under way spares what the newest checkpoint needs.
	release, err := e.holdPurges()
	if err != nil {
		return err
	}
	defer release()
	header, state, err := s.planBackup(ctx)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(header)
	if err != nil {
		return err
	}
	out := recordWriter{w: bufio.NewWriterSize(w, chunkBytes)}
	_, _ = out.w.WriteString(backupMagic)
	out.write(encoded)
	for chunk := range slices.Chunk(state, chunkBytes) {
		out.write(chunk)
	}
	for next := header.First; next <= header.Last && out.err == nil; {
		frames, err := s.fetch(ctx, next, int(min(header.Last-next+1, maxBatchMessages)))
		if err != nil {
			return fmt.Errorf("back up the log: %w", err)
		}
		for _, frame := range frames {
			out.write(frame)
			next++
		}
	}
	return out.w.Flush()
}

func (s *Store) planBackup(ctx context.Context) (header backupHeader, state []byte, err error) {
	kept, err := s.Checkpoints(ctx)
	if err != nil {
		return header, nil, err
	}
	header.Version = backupVersion
	if header.First, header.Last, err = s.Bounds(ctx); err != nil || len(kept) == 0 {
		return header, nil, err
	}
	c := kept[0]
	header.Checkpoint = &backupCheckpoint{Index: c.Index, Needs: c.Needs, Bytes: c.Bytes}
	header.First = max(min(c.Needs, header.Last), 1) // a log always holds its newest frame
	state, err = s.LoadCheckpoint(ctx, c)
	return header, state, err
}

// Progress is how much of a backup has been read and verified.
type Progress struct {
	Frames      uint64 `json:"frames"`
	TotalFrames uint64 `json:"-"`
	Bytes       int64  `json:"bytes"`
}

// VerifyBackup reads a backup to its end, and fails unless it is whole.
// It calls progress, which may be nil, as it goes.
func VerifyBackup(r io.Reader, progress func(Progress)) error {
	contents, err := readBackup(r, progress)
	if err != nil {
		return err
	}
	for _, err := range contents.Frames {
		if err != nil {
			return err
		}
	}
	return nil
}

// Restore is [Create] with the contents of a backup. Frames keep their indexes.
func Restore(ctx context.Context, r io.Reader, dir string, progress func(Progress)) error {
	contents, err := readBackup(r, progress)
	if err != nil {
		return err
	}
	return Create(ctx, dir, contents)
}

// readBackup reads up to the frames, which are read as they are asked for.
func readBackup(r io.Reader, progress func(Progress)) (contents Contents, err error) {
	in := &recordReader{r: bufio.NewReaderSize(r, chunkBytes)}
	header, err := in.header()
	if err != nil {
		return contents, err
	}
	if c := header.Checkpoint; c != nil {
		contents.Checkpoint = &store.Checkpoint{Index: c.Index, Needs: c.Needs}
		for int64(len(contents.State)) < c.Bytes {
			chunk, err := in.read()
			if err != nil {
				return contents, err
			}
			contents.State = append(contents.State, chunk...)
		}
	}
	contents.First = header.First
	contents.Frames = func(yield func(store.Frame, error) bool) {
		for index := header.First; index <= header.Last; index++ {
			data, err := in.read()
			if !yield(store.Frame{Index: index, Data: data}, err) || err != nil {
				return
			}
			if progress != nil {
				progress(Progress{Frames: index - header.First + 1, TotalFrames: header.Last - header.First + 1, Bytes: in.offset})
			}
		}
		if err := in.end(); err != nil {
			yield(store.Frame{}, err)
		}
	}
	return contents, nil
}
