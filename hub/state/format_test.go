package state

import (
	"compress/gzip"
	"encoding/gob"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"
)

var writeSample = flag.Bool("format.write", false, "write the sample log of the current format version")

// A sampleLog is a simulation's frames, with every kind of op, and the state that they gave.
type sampleLog struct {
	Frames [][]byte
	Hash   uint64
}

// What Apply decides is part of the format. If this fails, a stored log would
// now be replayed to another state: put the change behind a new version.
func TestLogOfEachFormatVersionReplaysToTheSameState(t *testing.T) {
	for version := 1; version <= Version; version++ {
		path := fmt.Sprintf("testdata/v%d.gob.gz", version)
		if *writeSample && version == Version {
			writeSampleLog(t, path)
		}
		sample := readSampleLog(t, path)
		s := New()
		for i, frame := range sample.Frames {
			if _, err := s.Apply(uint64(i+1), frame); err != nil {
				t.Fatal(err)
			}
		}
		if got := s.Snapshot(Alone).Hash(); got != sample.Hash {
			t.Errorf("version %d replays to the state %x, want %x", version, got, sample.Hash)
		}
	}
}

func readSampleLog(t *testing.T, path string) (sample sampleLog) {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	unzipped, err := gzip.NewReader(file)
	if err == nil {
		err = gob.NewDecoder(unzipped).Decode(&sample)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		t.Fatal(err)
	}
	return sample
}

func writeSampleLog(t *testing.T, path string) {
	sim := newSimulation(t, 1, map[string]int{})
	for range 1000 {
		sim.step()
	}
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	zipped := gzip.NewWriter(file)
	sample := sampleLog{sim.applied, sim.state.Snapshot(Alone).Hash()}
	if err := errors.Join(gob.NewEncoder(zipped).Encode(sample), zipped.Close(), file.Close()); err != nil {
		t.Fatal(err)
	}
}
