package durability

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
)

// The ballast is a file that only takes up room. On a full disk even purging
// fails, so the store deletes it then, and has space to drain in.
const (
	ballastBytes = 32 << 20

	// fullBelowBytes is too little for the largest frame, or for a purge to rewrite a block.
	fullBelowBytes = 8 << 20
	// roomyAboveBytes keeps the ballast from being what fills the disk.
	roomyAboveBytes = 3 * ballastBytes
)

// layBallast writes the ballast if it is missing and there is room.
func (s *Store) layBallast() {
	path := s.dir.path(ballastFile)
	if info, err := os.Stat(path); err == nil && info.Size() == ballastBytes {
		return
	}
	if free, err := freeBytes(s.config.Dir); err != nil || free < roomyAboveBytes {
		return
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		err = errors.Join(reserve(file), file.Close())
	}
	if err != nil {
		s.config.Logger.Warn("could not set space aside for a full disk", "error", err)
	}
}

// reserve fills file with noise, which no file system can compress away.
func reserve(file io.Writer) error {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for range ballastBytes / len(noise) {
		if _, err := file.Write(noise); err != nil {
			return err
		}
	}
	return nil
}

// dropBallastIfFull gives up the ballast when the disk has no room left to work in.
func (s *Store) dropBallastIfFull() {
	if free, err := freeBytes(s.config.Dir); err == nil && free < fullBelowBytes && os.Remove(s.dir.path(ballastFile)) == nil {
		s.config.Logger.Warn("the disk is full, so the space set aside for draining is now in use; free some space", "dir", s.config.Dir)
	}
}
