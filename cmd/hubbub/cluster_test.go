package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

func TestClusterLosesItsLeadersMachineAndNothingElse(t *testing.T) {
	t.Parallel()
	certificates := t.TempDir()
	wantRun(t, hubbubtest.Command(t, "cluster", "certs", certificates), 0, "--cluster-tls")
	nodes := hubbubtest.StartCluster(t, hubbubtest.ClusterPlan{Dir: t.TempDir(), Flags: []string{"--cluster-tls", certificates}})
	clients := nodes.As("")
	numbers := startCounting(t, clients...)
	numbers.advance(t)

	leader := clients[0].Leader()
	survivor := nodes[(leader+1)%len(nodes)]
	wantRun(t, survivor.Command("cluster", "status"), 0, hubbubtest.NodeNames[leader]+"     yes")
	nodes[leader].Kill()
	numbers.advance(t)
	hubbubtest.Eventually(t, "the status fails", func() bool { return survivor.Command("cluster", "status").Run() != nil })
	wantRun(t, survivor.Command("cluster", "status"), 1, `"`+hubbubtest.NodeNames[leader]+`" is offline`)

	if err := os.RemoveAll(nodes[leader].Dir); err != nil {
		t.Fatal(err)
	}
	nodes[leader].Restart()
	for _, node := range nodes { // a rolling restart
		node.As("").Leader()
		node.Restart()
		numbers.advance(t)
	}
	numbers.stop()
	wantNumbers(t, clients[leader], numbers.acknowledged.Load())
}

func TestHubGoesFromOneNodeToThreeAndBack(t *testing.T) {
	t.Parallel()
	h, dir := hubbubtest.Start(t), t.TempDir()
	numbers := startCounting(t, h.As(""))
	last := numbers.advance(t)
	numbers.stop()
	h.Stop()

	plan := hubbubtest.ClusterPlan{Dir: dir}
	serve := []string{"serve", "--http", "127.0.0.1:0", "--mqtt", "off"}
	wantRun(t, h.Command(slices.Concat(serve, plan.NodeFlags(t)[0], []string{"--data", h.Dir})...), 1, "hubbub cluster convert")
	wantRun(t, h.Command("cluster", "convert", "--data", h.Dir, "--nodes", "a,b", "--to", dir), 1, "3 or 5")
	wantRun(t, h.Command("cluster", "convert", "--data", h.Dir, "--nodes", "a,b,c", "--to", dir), 0, "--node c")
	wantRun(t, h.Command(append(serve, "--data", filepath.Join(dir, "a"))...), 1, `node "a" of a cluster`)

	nodes := hubbubtest.StartCluster(t, plan)
	file, restored := filepath.Join(t.TempDir(), "backup"), t.TempDir()
	wantRun(t, nodes[1].Command("backup", file), 0)
	wantNumbers(t, nodes[2].As(""), last)

	wantRun(t, h.Command("restore", file, "--data", restored), 0)
	h.Restart("--data", restored)
	wantNumbers(t, h.As(""), last)
}
