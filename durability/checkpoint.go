package durability

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/hubbub-mq/hubbub/hub/store"
)

// A checkpoint is stored as consecutive messages: an empty one and the chunks,
// on a subject of their own, and last the manifest, whose sequence is its ID.
const (
	manifestSubject = "manifest"
	partsSubject    = "parts."
	chunkBytes      = 256 << 10
)

// A manifest vouches for the chunks before it.
type manifest struct {
	ID       uint64 `json:"-"`
	Index    uint64 `json:"index"`
	Needs    uint64 `json:"needs"`
	Bytes    int64  `json:"bytes"`
	Subject  string `json:"subject"`
	Chunks   uint64 `json:"chunks"`
	Checksum uint32 `json:"checksum"` // of all the chunks together
	Previous uint64 `json:"previous"` // the ID of the other checkpoint that is kept
}

func parseManifest(id uint64, sealed []byte) (manifest, error) {
	m := manifest{ID: id}
	if data, ok := unseal(sealed); !ok || json.Unmarshal(data, &m) != nil {
		return m, fmt.Errorf("%w: the manifest of checkpoint %d has changed", store.ErrDamaged, id)
	}
	return m, nil
}

func (m manifest) checkpoint() store.Checkpoint {
	return store.Checkpoint{ID: m.ID, Index: m.Index, Needs: m.Needs, Bytes: m.Bytes}
}

func (m manifest) chunks() Span { return Span{m.ID - m.Chunks, m.ID - 1} }

// assemble joins the chunks, which fetch returns some at a time from a sequence on.
func (m manifest) assemble(fetch func(sequence uint64, count int) ([][]byte, error)) ([]byte, error) {
	data := make([]byte, 0, m.Bytes)
	for next := m.chunks().First; next < m.ID; {
		chunks, err := fetch(next, int(min(m.ID-next, maxBatchMessages)))
		if err != nil {
			return nil, err
		}
		for _, chunk := range chunks {
			data, next = append(data, chunk...), next+1
		}
	}
	if int64(len(data)) != m.Bytes || crc32.Checksum(data, castagnoli) != m.Checksum {
		return nil, fmt.Errorf("%w: checkpoint %d does not match its checksum", store.ErrDamaged, m.ID)
	}
	return data, nil
}

// manifests returns those of the kept checkpoints, newest first.
func (e *engine) manifests(ctx context.Context) (kept []manifest, err error) {
	which := server.JSApiMsgGetRequest{LastFor: manifestSubject}
	for range 2 {
		stored, err := e.message(ctx, checkpointStream, which)
		if err != nil || stored == nil {
			return kept, err
		}
		m, err := parseManifest(stored.Sequence, stored.Data)
		if err != nil {
			return nil, err
		}
		if kept = append(kept, m); m.Previous == 0 {
			break
		}
		which = server.JSApiMsgGetRequest{Seq: m.Previous}
	}
	return kept, nil
}

// Checkpoints implements [store.Checkpoints].
func (s *Store) Checkpoints(ctx context.Context) ([]store.Checkpoint, error) {
	kept, err := persist(ctx, s, func(e *engine) ([]manifest, error) { return e.manifests(ctx) })
	if err != nil {
		return nil, fmt.Errorf("list the checkpoints: %w", err)
	}
	var list []store.Checkpoint
	for _, m := range kept {
		list = append(list, m.checkpoint())
	}
	return list, nil
}

// LoadCheckpoint implements [store.Checkpoints].
func (s *Store) LoadCheckpoint(ctx context.Context, c store.Checkpoint) ([]byte, error) {
	data, err := persist(ctx, s, func(e *engine) ([]byte, error) {
		m, err := e.manifest(ctx, c.ID)
		if err != nil {
			return nil, err
		}
		data, err := m.assemble(func(sequence uint64, count int) ([][]byte, error) {
			return e.fetch(ctx, checkpointStream, sequence, count)
		})
		if errors.Is(err, store.ErrDamaged) {
			if _, dropped := e.manifest(ctx, c.ID); dropped != nil { // by a save in the meantime
				return nil, dropped
			}
		}
		return data, err
	})
	if err != nil {
		return nil, fmt.Errorf("load checkpoint %d: %w", c.ID, err)
	}
	return data, nil
}

// manifest returns that of a kept checkpoint.
func (e *engine) manifest(ctx context.Context, id uint64) (manifest, error) {
	kept, err := e.manifests(ctx)
	if err != nil {
		return manifest{}, err
	}
	if i := slices.IndexFunc(kept, func(m manifest) bool { return m.ID == id }); i >= 0 {
		return kept[i], nil
	}
	return manifest{}, store.ErrPurged
}
