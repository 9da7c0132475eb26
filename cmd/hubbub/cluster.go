package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/server"
	"github.com/hubbub-mq/hubbub/durability"
)

type clusterCmd struct {
	Status  clusterStatusCmd  `cmd:"" help:"Show which node leads, and how far behind the others are."`
	Certs   clusterCertsCmd   `cmd:"" help:"Make the certificates that nodes need off loopback."`
	Convert clusterConvertCmd `cmd:"" help:"Copy a stopped single hub's data into a directory for each node."`
}

type clusterStatusCmd struct {
	remote `embed:""`
}

func (clusterStatusCmd) Help() string {
	return "It fails if a node is offline, or if there is no leader."
}

func (cmd *clusterStatusCmd) Run(ctx context.Context) error {
	var status server.ClusterStatus
	if err := cmd.get(ctx, "/v1/cluster", &status); err != nil {
		return err
	}
	if len(status.Nodes) == 0 {
		return cmd.report(status, "This hub is a single node.")
	}
	problems := []error{cmd.show(status, func(t *table) {
		t.row("NODE", "LEADER", "ONLINE", "CURRENT", "LAG")
		for _, node := range status.Nodes {
			t.row(node.Name, node.Leader, node.Online, node.Current, node.Lag)
		}
	})}
	for _, node := range status.Nodes {
		if !node.Online {
			problems = append(problems, fmt.Errorf("node %q is offline", node.Name))
		}
	}
	return errors.Join(problems...)
}

type clusterCertsCmd struct {
	Dir string `arg:"" type:"path" help:"Where to write them."`
}

func (cmd *clusterCertsCmd) Run() error {
	if err := durability.WriteCertificates(cmd.Dir); err != nil {
		return err
	}
	fmt.Printf("Copy %s to every node, keep it private, and name it with --cluster-tls.\n", cmd.Dir)
	return nil
}

type clusterConvertCmd struct {
	dataDirectory `embed:""`

	Nodes []string `required:"" placeholder:"NAME" help:"The names of all 3 or 5 nodes."`
	To    string   `required:"" type:"path" placeholder:"DIR" help:"Where to make their directories."`
}

func (cmd *clusterConvertCmd) Run(ctx context.Context) error {
	if err := durability.Convert(ctx, cmd.Data, cmd.To, cmd.Nodes); err != nil {
		return err
	}
	fmt.Println("Move each directory to its machine, and start the nodes in any order with:")
	for _, node := range cmd.Nodes {
		fmt.Printf("  --node %s --data %s\n", node, filepath.Join(cmd.To, node))
	}
	fmt.Printf("%s is unchanged. Once the cluster has run, do not start a hub on it again.\n", cmd.Data)
	return nil
}
