package durability

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sort"

	"github.com/hubbub-mq/hubbub/durability/internal/blockfile"
	"github.com/hubbub-mq/hubbub/hub/store"
)

// A Salvage reads what is whole in a stopped store, damaged or not, and changes
// nothing. It is not safe for concurrent use.
type Salvage struct {
	Report

	manifests        []manifest
	log, checkpoints blockReader
	unlock           func() error
}

// OpenSalvage inspects a directory, and keeps hubs out of it until Close.
func OpenSalvage(ctx context.Context, dir string) (*Salvage, error) {
	unlock, err := directory(dir).lockForReading()
	if err != nil {
		return nil, err
	}
	found, err := directory(dir).inspect(ctx)
	if err != nil {
		return nil, errors.Join(err, unlock())
	}
	return &Salvage{
		Report: found.Report, manifests: found.manifests, unlock: unlock,
		log: newBlockReader(logStream, found.log), checkpoints: newBlockReader(checkpointStream, found.checkpoints),
	}, nil
}

// Close lets hubs at the directory again.
func (s *Salvage) Close() error { return s.unlock() }

// Read returns a frame, or [store.ErrDamaged]. It is fastest in ascending order.
func (s *Salvage) Read(index uint64) ([]byte, error) { return s.log.read(index) }

// Frames yields the whole frames after the given index in order, stepping over
// those in [Report.Missing]. It stops after yielding an error.
func (s *Salvage) Frames(after uint64) iter.Seq2[store.Frame, error] {
	return func(yield func(store.Frame, error) bool) {
		for _, place := range s.log.places {
			for index := max(place.First, s.First, after+1); index <= place.Last; index++ {
				data, err := s.Read(index)
				if !yield(store.Frame{Index: index, Data: data}, err) || err != nil {
					return
				}
			}
		}
	}
}

// LoadCheckpoint returns what was saved in one of [Report.Checkpoints].
func (s *Salvage) LoadCheckpoint(c store.Checkpoint) ([]byte, error) {
	i := slices.IndexFunc(s.manifests, func(m manifest) bool { return m.ID == c.ID })
	if i < 0 {
		return nil, fmt.Errorf("%w: checkpoint %d is not whole", store.ErrDamaged, c.ID)
	}
	return s.manifests[i].assemble(func(sequence uint64, _ int) ([][]byte, error) {
		chunk, err := s.checkpoints.read(sequence)
		return [][]byte{chunk}, err
	})
}

// A blockReader reads messages from a stream's files, holding one block at a time.
type blockReader struct {
	stream stream
	files  blockfile.Stream
	places []place // ascending

	buffer bytes.Buffer
	sealed map[uint64][]byte // the messages in buffer
}

// A place is where consecutive messages are.
type place struct {
	Span
	block int
}

func newBlockReader(of stream, s survey) blockReader {
	var places []place
	for _, b := range s.blocks {
		for _, span := range b.spans {
			places = append(places, place{span, b.number})
		}
	}
	return blockReader{stream: of, files: s.files, places: places, sealed: map[uint64][]byte{}}
}

func (r *blockReader) read(sequence uint64) ([]byte, error) {
	i := sort.Search(len(r.places), func(i int) bool { return r.places[i].Last >= sequence })
	if _, loaded := r.sealed[sequence]; !loaded && i < len(r.places) && r.places[i].First <= sequence {
		clear(r.sealed)
		err := r.files.Read(r.places[i].block, &r.buffer, func(record *blockfile.Record) {
			if _, seen := r.sealed[record.Sequence]; record.Kind == blockfile.Message && !seen {
				r.sealed[record.Sequence] = record.Payload
			}
		})
		if err != nil {
			return nil, err
		}
	}
	data, ok := unseal(r.sealed[sequence])
	if !ok {
		return nil, missing(r.stream, sequence, store.ErrDamaged)
	}
	return bytes.Clone(data), nil
}
