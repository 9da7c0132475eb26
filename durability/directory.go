package durability

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/hubbub-mq/hubbub/durability/internal/blockfile"
)

// What a data directory holds.
const (
	lockFile     = "lock"
	identityFile = "store.json"
	marksFile    = "marks"
	ballastFile  = "ballast"
	jetStreamDir = "jetstream"
)

// layoutVersion rises when an older program could no longer use the directory.
const layoutVersion = 1

var errBadIdentity = errors.New(identityFile + ", which holds the store's mode and epoch, is missing or has changed")

// A directory is the path of a store.
type directory string

func (d directory) path(name string) string { return filepath.Join(string(d), name) }

func (d directory) has(name string) bool {
	_, err := os.Lstat(d.path(name))
	return err == nil
}

func (d directory) holdsStore() bool { return d.has(identityFile) || d.has(jetStreamDir) }

func (d directory) files(s stream) blockfile.Stream {
	return blockfile.Stream(filepath.Join(d.path(jetStreamDir), account, "streams", string(s)))
}

// lock creates the directory and keeps other processes out of it. JetStream has
// no lock of its own: two servers would both acknowledge, and one's data vanish.
func (d directory) lock() (unlock func() error, err error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, fmt.Errorf("create the data directory: %w", err)
	}
	lock := flock.New(d.path(lockFile))
	return lock.Unlock, d.explainLock(lock.TryLock())
}

// lockForReading keeps hubs out of an existing store, and writes nothing.
func (d directory) lockForReading() (unlock func() error, err error) {
	if !d.holdsStore() {
		return nil, fmt.Errorf("%s holds no store; name the hub's data directory", d)
	}
	lock := flock.New(d.path(lockFile), flock.SetFlag(os.O_RDONLY))
	if !d.has(lockFile) { // then no hub has it open
		return lock.Unlock, nil
	}
	return lock.Unlock, d.explainLock(lock.TryRLock())
}

func (d directory) explainLock(locked bool, err error) error {
	switch {
	case err != nil:
		return fmt.Errorf("lock the data directory: %w", err)
	case !locked:
		return fmt.Errorf("the data directory %s is in use by another hubbub; stop that one, or choose another directory", d)
	}
	return nil
}

// identity is what a directory records about the store in it.
type identity struct {
	Layout   int    `json:"layout"`
	Node     string `json:"node,omitempty"` // set in a cluster
	Epoch    uint64 `json:"epoch,string"`   // zero until a node has joined its cluster
	Checksum uint32 `json:"checksum"`
}

func (id identity) checksum() uint32 {
	return crc32.Checksum(fmt.Appendf(nil, "%d %s %d", id.Layout, id.Node, id.Epoch), castagnoli)
}

func newEpoch() uint64 {
	var random [8]byte
	_, _ = rand.Read(random[:])
	return binary.LittleEndian.Uint64(random[:]) | 1
}

func (d directory) readIdentity() (id identity, err error) {
	data, err := os.ReadFile(d.path(identityFile))
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return identity{}, err
	case json.Unmarshal(data, &id) != nil || id.Checksum != id.checksum():
		return identity{}, errBadIdentity
	case id.Layout > layoutVersion:
		return identity{}, fmt.Errorf("%s has layout version %d, and this hubbub knows up to %d; run a newer one", d, id.Layout, layoutVersion)
	}
	return id, nil
}

func (d directory) writeIdentity(id identity) error {
	id.Layout = layoutVersion
	id.Checksum = id.checksum()
	data, err := json.Marshal(id)
	if err != nil {
		return err
	}
	return d.writeFile(identityFile, append(data, '\n'))
}

// writeFile replaces a file so that a power cut leaves either the old or the new one.
func (d directory) writeFile(name string, data []byte) error {
	temporary := d.path(name + ".new")
	if err := os.WriteFile(temporary, data, 0o600); err != nil {
		return err
	}
	if err := syncPath(temporary); err != nil {
		return err
	}
	if err := os.Rename(temporary, d.path(name)); err != nil {
		return err
	}
	return syncPath(string(d))
}

// claim records the mode of a new directory, and holds an old one to its mode:
// JetStream deletes the streams of a single node that is started in a cluster.
func (d directory) claim(cluster *Cluster) (identity, error) {
	id := identity{Node: cluster.node()}
	if !d.holdsStore() {
		if cluster == nil {
			id.Epoch = newEpoch()
			if err := d.writeFile(marksFile, extent{First: 1}.encode()); err != nil {
				return id, err
			}
		}
		return id, d.writeIdentity(id)
	}
	recorded, err := d.readIdentity()
	switch {
	case errors.Is(err, errBadIdentity):
		return id, &DamageError{Dir: string(d), Replica: cluster != nil, Problems: []string{err.Error()}}
	case err != nil || recorded.Node == id.Node:
		return recorded, err
	case recorded.Node == "":
		return id, fmt.Errorf("%s holds a single node's data, and cannot join a cluster as it is; make the cluster's directories from it with `hubbub cluster convert`, or use an empty directory", d)
	case id.Node == "":
		return id, fmt.Errorf("%s belongs to node %q of a cluster; start it with --node, --cluster and --peers, or restore a backup to run alone", d, recorded.Node)
	default:
		return id, fmt.Errorf("%s belongs to node %q, not %q; start it under its own name, or use an empty directory", d, recorded.Node, id.Node)
	}
}
