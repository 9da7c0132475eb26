package bridge_test

import (
	"testing"

	"github.com/hubbub-mq/hubbub/durability/memory"
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

func TestAnotherNodeTakesTheBridgeOverWithoutADuplicate(t *testing.T) {
	t.Parallel()
	cloud := newSite(t)
	cloud.queue("all", "#")
	line, address := cloud.uplink()
	store, peers := memory.New(), memory.NewPeers()
	node := func(name string) *site {
		return newSite(t, func(c *hub.Config) { c.Store, c.Peers, c.Node = store, peers.Join(), name })
	}
	first, second := node("a"), node("b")
	if !first.hub.OnDuty() {
		first, second = second, first
	}
	second.put(address, `"out":["#"]`)
	second.awaitState(link.Standby)
	first.awaitState(link.Connected)

	line.Deaf.Store(true)
	second.send("a", "1")
	cloud.want("all", "a 1")
	first.stop()
	line.Cut()
	line.Mend()
	check(first.hub.Close())
	second.send("a", "2")
	cloud.want("all", "a 2")
}
