package durability

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strconv"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/hubbub-mq/hubbub/hub/store"
)

var errOvertaken = errors.New("another node began to save one")

// SaveCheckpoint implements [store.Checkpoints]. If two nodes save at once, the
// one that began first fails.
func (s *Store) SaveCheckpoint(ctx context.Context, c store.Checkpoint, write func(io.Writer) error) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	e, err := s.running(ctx)
	if err != nil {
		return err
	}
	saved, err := e.save(ctx, c, write)
	if err == nil {
		err = s.marks.raiseDurably(extent{Checkpoint: saved.ID})
	}
	if err != nil {
		return fmt.Errorf("save a checkpoint: %w", err)
	}
	if err := s.dropOldCheckpoints(ctx, e); err != nil && ctx.Err() == nil {
		s.config.Logger.Warn("could not drop an old checkpoint; the next one will", "error", err)
	}
	return nil
}

func (s *Store) dropOldCheckpoints(ctx context.Context, e *engine) error {
	kept, err := e.manifests(ctx)
	if err != nil || len(kept) < 2 {
		return err
	}
	for _, step := range s.purgeSteps(checkpointStream, 1, kept[1].chunks().First-1) {
		if err := e.purge(ctx, checkpointStream, "", step); err != nil {
			return err
		}
	}
	return nil
}

// A save writes one checkpoint, a message at a time so that appends get their
// turn at the disk. Each message is stored only right after the one before.
type save struct {
	ctx      context.Context
	engine   *engine
	manifest manifest
	last     uint64 // the sequence of the last message written
	sealed   []byte
}

func (e *engine) save(ctx context.Context, c store.Checkpoint, write func(io.Writer) error) (manifest, error) {
	s := &save{ctx: ctx, engine: e, manifest: manifest{Index: c.Index, Needs: c.Needs, Subject: partsSubject + rand.Text()[:16]}}
	if err := s.begin(); err != nil {
		return manifest{}, err
	}
	chunker := bufio.NewWriterSize(s, chunkBytes)
	err := write(chunker)
	if err == nil {
		err = chunker.Flush()
	}
	if err != nil {
		_ = e.purge(ctx, checkpointStream, s.manifest.Subject, s.last+1) // or else the next save does
		return manifest{}, err
	}
	data, err := json.Marshal(s.manifest)
	if err == nil {
		err = s.put(manifestSubject, data)
	}
	s.manifest.ID = s.last
	return s.manifest, err
}

// begin writes the empty message, past which no earlier save can finish, and
// then clears away what unfinished saves have left.
func (s *save) begin() error {
	if err := s.put(s.manifest.Subject, nil); err != nil {
		return err
	}
	kept, err := s.engine.manifests(s.ctx)
	if err != nil {
		return err
	}
	if len(kept) > 0 {
		s.manifest.Previous = kept[0].ID
	}
	info, err := s.engine.info(s.ctx, checkpointStream)
	if err != nil {
		return err
	}
	for subject := range info.State.Subjects {
		if subject == s.manifest.Subject || slices.ContainsFunc(kept, func(m manifest) bool { return m.Subject == subject }) {
			continue
		}
		if err := s.engine.purge(s.ctx, checkpointStream, subject, s.last); err != nil {
			return err
		}
	}
	return nil
}

// Write stores data as chunks.
func (s *save) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, chunkBytes) {
		if err := s.put(s.manifest.Subject, chunk); err != nil {
			return written, err
		}
		written += len(chunk)
		s.manifest.Chunks++
		s.manifest.Bytes += int64(len(chunk))
		s.manifest.Checksum = crc32.Update(s.manifest.Checksum, castagnoli, chunk)
	}
	return written, nil
}

func (s *save) put(subject string, data []byte) error {
	s.sealed = seal(s.sealed[:0], data)
	msg := &nats.Msg{Subject: subject, Header: nats.Header{}, Data: s.sealed}
	if s.last > 0 {
		msg.Header.Set(server.JSExpectedLastSeq, strconv.FormatUint(s.last, 10))
	}
	sequence, err := s.engine.publish(s.ctx, s.engine.bulk, msg)
	if isAPIError(err, server.JSStreamWrongLastSequenceErrF, server.JSStreamWrongLastSequenceConstantErr) {
		return errOvertaken
	}
	if err == nil {
		s.last = sequence
	}
	return err
}
