//go:build interop && linux

package interop

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/durability"
	"github.com/hubbub-mq/hubbub/durability/storetest"
	"github.com/hubbub-mq/hubbub/hub/store"
)

const ownMountsVariable = "HUBBUB_TEST_OWN_MOUNTS"

// onSmallDisk runs test with a directory on a tmpfs of 128 MiB. To mount one
// without being root, the test runs again in namespaces of its own.
func onSmallDisk(t *testing.T, test func(dir string)) {
	if os.Getenv(ownMountsVariable) == "" {
		again := exec.CommandContext(t.Context(), "unshare", "--user", "--map-root-user", "--mount", os.Args[0], "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), ownMountsVariable+"=1")
		if output, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v (this test needs unshare, and user namespaces)\n%s", err, output)
		}
		return
	}
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=128m"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	test(dir)
}

// fillDisk plays another program that takes every free byte, and returns its file.
func fillDisk(t *testing.T, dir string) string {
	file, err := os.CreateTemp(dir, "hog")
	for err == nil {
		_, err = file.Write(make([]byte, 1<<20))
	}
	if !errors.Is(err, syscall.ENOSPC) || file.Close() != nil {
		t.Fatal(err)
	}
	return file.Name()
}

// A crampedStore is a store on a small disk, with the frames that it has acknowledged.
type crampedStore struct {
	*testing.T
	*durability.Store
	ctx    context.Context
	dir    string
	frames [][]byte
}

func openCramped(t *testing.T, disk string) *crampedStore {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	s := &crampedStore{T: t, ctx: ctx, dir: filepath.Join(disk, "data")}
	s.open()
	t.Cleanup(func() { cancel(); _ = s.Close() })
	return s
}

func (s *crampedStore) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *crampedStore) open() {
	var err error
	s.Store, err = durability.Open(s.ctx, durability.Config{Dir: s.dir, Logger: slog.New(slog.NewTextHandler(s.Output(), nil))})
	s.must(err)
}

// append appends a frame, again until it is acknowledged.
func (s *crampedStore) append(size int) {
	frame := storetest.Bytes(uint64(len(s.frames)), size)
	for s.Append(s.ctx, frame) != nil {
		s.must(s.ctx.Err())
	}
	s.frames = append(s.frames, frame)
}

// drain does what a hub must be able to do on a full disk.
func (s *crampedStore) drain() {
	s.append(1 << 20)
	storetest.WantFrames(s, s.Store, 0, s.frames...)
	last := uint64(len(s.frames))
	s.must(s.SaveCheckpoint(s.ctx, store.Checkpoint{Index: last, Needs: last}, storetest.Writing(s.frames[0])))
	s.must(s.Purge(s.ctx, last, true))
	s.must(s.Close())
	report, err := durability.Check(s.ctx, s.dir)
	s.must(err)
	s.must(report.Damage())
}

func TestStoreThatFillsItsDiskStillDrains(t *testing.T) {
	onSmallDisk(t, func(disk string) {
		s := openCramped(t, disk)
		for range 15 { // more than fits beside the ballast
			s.append(store.MaxFrameBytes)
		}
		s.drain()
	})
}

func TestStoreDrainsAfterAnotherProgramFillsTheDisk(t *testing.T) {
	onSmallDisk(t, func(disk string) {
		s := openCramped(t, disk)
		s.append(1 << 20)
		hog := fillDisk(t, disk)
		s.append(1 << 20)

		s.must(os.Remove(hog))
		storetest.Eventually(t, "the ballast is back", func() bool {
			info, err := os.Stat(filepath.Join(s.dir, "ballast"))
			return err == nil && info.Size() == 32<<20
		})
		s.must(s.Close())
		fillDisk(t, disk)
		s.open()
		s.drain()
	})
}

func TestStoreWithNoRoomAtAllFailsAndThenResumes(t *testing.T) {
	onSmallDisk(t, func(disk string) {
		s := openCramped(t, disk)
		s.append(1 << 20)
		s.must(s.Close())
		s.open() // so that the frame is no longer in memory
		hog := fillDisk(t, disk)
		s.must(os.RemoveAll(filepath.Join(s.dir, "ballast")))
		fillDisk(t, disk)
		if err := s.Append(s.ctx, make([]byte, 1<<20)); err == nil || s.ctx.Err() != nil {
			t.Fatalf("appending to a full disk gave %v", err)
		}
		if data, err := s.Read(s.ctx, 1); err != nil || len(data) != 1<<20 {
			t.Fatalf("reading from a full disk gave %v", err)
		}
		s.must(os.Remove(hog))
		s.drain()
	})
}
