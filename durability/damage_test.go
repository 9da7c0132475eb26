package durability

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hubbub-mq/hubbub/durability/internal/blockfile"
	"github.com/hubbub-mq/hubbub/durability/storetest"
	"github.com/hubbub-mq/hubbub/hub/store"
)

// A victim is a stopped store for a test to damage.
type victim struct {
	*testing.T
	directory
	frames [][]byte
}

// newVictim has three blocks of three frames each, and two checkpoints.
func newVictim(t *testing.T) victim {
	dir := t.TempDir()
	s := open(t, dir)
	frames := appendFrames(t, s, 9, 2_200_000)
	saveCheckpoint(t, s, 2, 1, []byte("older"))
	saveCheckpoint(t, s, 5, 1, []byte("newer"))
	must(t, s.Close())
	v := victim{t, directory(dir), frames}
	v.forgetCleanStop()
	return v
}

// forgetCleanStop removes the indexes that a killed JetStream would not have written.
func (v victim) forgetCleanStop() {
	for _, s := range []stream{logStream, checkpointStream} {
		must(v, os.RemoveAll(filepath.Join(string(v.files(s)), "msgs", "index.db")))
	}
}

// locate returns the file and offset of a message.
func (v victim) locate(s stream, sequence uint64) (path string, offset int64) {
	blocks, err := v.files(s).Blocks()
	must(v, err)
	for _, block := range blocks {
		must(v, v.files(s).Read(block, new(bytes.Buffer), func(r *blockfile.Record) {
			if r.Kind == blockfile.Message && r.Sequence == sequence {
				path, offset = v.files(s).Path(block), int64(r.Offset)
			}
		}))
	}
	return path, offset
}

func (v victim) flipAt(path string, offset int64) {
	data, err := os.ReadFile(path)
	must(v, err)
	data[offset] ^= 0x10
	must(v, os.WriteFile(path, data, 0o600))
}

func (v victim) flip(s stream, sequence uint64, within int64) {
	path, offset := v.locate(s, sequence)
	v.flipAt(path, offset+within)
}

func (v victim) cut(s stream, sequence uint64, within int64) {
	path, offset := v.locate(s, sequence)
	must(v, os.Truncate(path, offset+within))
}

func (v victim) removeBlock(block int) { must(v, os.Remove(v.files(logStream).Path(block))) }

func (v victim) setMarks(x extent) { must(v, v.writeFile(marksFile, x.encode())) }

func TestDamageStopsStartUpAndLeavesTheRestToSalvage(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		harm    func(victim)
		says    string
		missing []Span
	}{
		"flipped byte":       {func(v victim) { v.flip(logStream, 4, 1000) }, "lost frame 4", []Span{{4, 4}}},
		"flipped length":     {func(v victim) { v.flip(logStream, 7, 2) }, "lost frame 7", []Span{{7, 7}}},
		"flipped last frame": {func(v victim) { v.flip(logStream, 9, 1000) }, "lost its end: frame 9", []Span{{9, 9}}},
		"lost first block":   {func(v victim) { v.removeBlock(1) }, "lost frames 1 to 3", []Span{{1, 3}}},
		"lost middle block":  {func(v victim) { v.removeBlock(2) }, "lost frames 4 to 6", []Span{{4, 6}}},
		"lost tail":          {func(v victim) { v.cut(logStream, 8, 0) }, "lost its end: frames 8 to 9", []Span{{8, 9}}},
		"lost log":           {func(v victim) { must(v, os.RemoveAll(string(v.files(logStream)))) }, "frames 1 to 9", []Span{{1, 9}}},
		"flipped byte past stale marks": {func(v victim) {
			v.setMarks(extent{First: 1, Last: 2})
			v.flip(logStream, 8, 1000)
		}, "lost frame 8", []Span{{8, 8}}},
		"flipped checkpoint": {func(v victim) { v.flip(checkpointStream, 2, 30) }, "checkpoint at frame 2 has lost a part", nil},
		"lost checkpoint":    {func(v victim) { v.cut(checkpointStream, 6, 0) }, "newest checkpoint", nil},
		"flipped settings":   {func(v victim) { v.flipAt(filepath.Join(string(v.files(logStream)), "meta.inf"), 20) }, "settings", nil},
		"flipped epoch":      {func(v victim) { v.flipAt(v.path(identityFile), 25) }, identityFile, nil},
		"lost marks":         {func(v victim) { must(v, os.Remove(v.path(marksFile))) }, marksFile, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := newVictim(t)
			test.harm(v)
			dir := string(v.directory)
			before := fingerprint(t, dir)

			_, err := Open(t.Context(), Config{Dir: dir})
			wantError(t, err, test.says, "hubbub check", "hubbub repair", "hubbub restore")
			if !errors.Is(err, store.ErrDamaged) {
				t.Errorf("%v is not ErrDamaged", err)
			}

			salvage, err := OpenSalvage(t.Context(), dir)
			must(t, err)
			wantError(t, salvage.Damage(), test.says)
			if !slices.Equal(salvage.Missing, test.missing) {
				t.Errorf("missing are %v, want %v", salvage.Missing, test.missing)
			}
			v.wantSalvaged(salvage)
			must(t, salvage.Close())
			if fingerprint(t, dir) != before {
				t.Error("the damaged store was changed")
			}
		})
	}
}

// wantSalvaged fails unless all is yielded that is not listed as missing.
func (v victim) wantSalvaged(salvage *Salvage) {
	count := uint64(0)
	for frame, err := range salvage.Frames(0) {
		if count++; err != nil || !bytes.Equal(frame.Data, v.frames[frame.Index-1]) {
			v.Errorf("frame %d was salvaged wrongly (%v)", frame.Index, err)
		}
	}
	for _, hole := range salvage.Missing {
		count += hole.Last - hole.First + 1
		if _, err := salvage.Read(hole.First); !errors.Is(err, store.ErrDamaged) {
			v.Errorf("reading a missing frame gave %v", err)
		}
	}
	if count != uint64(len(v.frames)) || len(salvage.Checkpoints) == 0 {
		v.Errorf("%d frames and %d checkpoints are accounted for", count, len(salvage.Checkpoints))
	}
	for _, c := range salvage.Checkpoints {
		if state, err := salvage.LoadCheckpoint(c); err != nil || string(state) != map[uint64]string{2: "older", 5: "newer"}[c.Index] {
			v.Errorf("the checkpoint at %d holds %q (%v)", c.Index, state, err)
		}
	}
}

func TestTornLastWriteIsNotDamage(t *testing.T) {
	t.Parallel()
	for _, within := range []int64{0, 3, 1000} {
		v := newVictim(t)
		v.cut(logStream, 9, within)
		v.cut(checkpointStream, 6, min(within, 40))
		v.setMarks(extent{First: 1, Last: 8, Checkpoint: 3}) // neither was acknowledged

		s := open(t, string(v.directory))
		wantState(t, s, []byte("older"))
		must(t, s.Append(t.Context(), []byte("next")))
		storetest.WantFrames(t, s, 7, v.frames[7], []byte("next"))
		must(t, s.Close())
		report, err := Check(t.Context(), string(v.directory))
		must(t, errors.Join(err, report.Damage()))
	}
}

func TestPurgedStoreIsSoundAfterAKill(t *testing.T) {
	t.Parallel()
	v := victim{T: t, directory: directory(t.TempDir())}
	s := open(t, string(v.directory))
	frames := appendFrames(t, s, 100, 100)
	must(t, s.Purge(t.Context(), 60, true)) // leaves the frames in their block, under tombstones
	must(t, s.Close())
	v.forgetCleanStop()
	storetest.WantFrames(t, open(t, string(v.directory)), 59, frames[59:]...)
}

func TestDamageWhileRunningIsReportedByTheRead(t *testing.T) {
	t.Parallel()
	v := newVictim(t)
	must(t, open(t, string(v.directory)).Close()) // with an index, JetStream starts without caching any block
	s := open(t, string(v.directory))
	v.flip(logStream, 2, 1000)
	if _, err := s.Read(t.Context(), 2); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("reading the flipped frame gave %v", err)
	}
	var got []error
	for _, err := range s.Follow(t.Context(), 0) {
		got = append(got, err)
	}
	if len(got) != 2 || got[0] != nil || !errors.Is(got[1], store.ErrDamaged) {
		t.Errorf("following over the flipped frame gave %v", got)
	}
}

func TestOwnChecksumCatchesWhatJetStreamVouchesFor(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	e, _ := s.current()
	changed := seal(nil, []byte("frame"))
	changed[0]++
	_, err := e.bulk.RequestWithContext(t.Context(), frameSubject, changed)
	must(t, err)
	if _, err := s.Read(t.Context(), 1); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("reading the changed frame gave %v", err)
	}
}
