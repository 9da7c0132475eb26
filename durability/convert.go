package durability

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/hubbub-mq/hubbub/durability/quietport"
)

// Convert copies a stopped single node's store into a directory under to for each
// of the named nodes, which then start as any cluster does. The source is not
// changed. The epoch is kept, so cursors stay valid, and the source must not run again.
func Convert(ctx context.Context, from, to string, names []string) (err error) {
	nodes, err := loopbackCluster(to, names)
	if err != nil {
		return err
	}
	source, err := OpenSalvage(ctx, from)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	if err := source.Damage(); err != nil {
		return err
	}
	if source.Node != "" {
		return fmt.Errorf("%s already belongs to node %q of a cluster; restore a backup of that cluster, and convert the result", from, source.Node)
	}
	contents := Contents{First: source.First, Frames: source.Frames(0)}
	if len(source.Checkpoints) > 0 {
		contents.Checkpoint = &source.Checkpoints[0]
		if contents.State, err = source.LoadCheckpoint(*contents.Checkpoint); err != nil {
			return err
		}
	}
	return create(ctx, nodes, source.Epoch, contents)
}

// loopbackCluster describes a cluster on free loopback ports. JetStream knows a
// node by its name alone, so the directories work at any addresses afterwards.
func loopbackCluster(dir string, names []string) ([]Config, error) {
	if err := checkMembers("--nodes", names); err != nil {
		return nil, err
	}
	peers, secret := make([]string, len(names)), rand.Text()
	nodes := make([]Config, len(names))
	for i, name := range names {
		if err := checkNodeName(name); err != nil {
			return nil, err
		}
		listener, err := quietport.Listen()
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }() // only at the end, so that the ports differ
		peers[i] = listener.Addr().String()
		nodes[i] = Config{Dir: filepath.Join(dir, name), Cluster: &Cluster{Node: name, Listen: peers[i], Peers: peers, Secret: secret}}
	}
	return nodes, nil
}
