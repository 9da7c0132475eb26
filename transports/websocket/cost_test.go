//go:build !race

package websocket_test

import (
	"bytes"
	"fmt"
	"net"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/hubbub-mq/hubbub/hub/message"
)

// bare subscribes a client, and keeps nothing of it but the socket.
func (f *fixture) bare(topic string) net.Conn {
	c := f.dial("")
	c.do(`{"op":"subscribe","ref":1,"topic":%q}`, topic)
	return c.NetConn()
}

func memoryInUse() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc + stats.StackInuse)
}

func TestIdleSubscriberCostsLittleMemory(t *testing.T) {
	const count, maxBytes = 400, 9 << 10 // leaves the collector room within 12 KB
	f := start(t, setup{})
	f.bare("warm/up")
	before := memoryInUse()
	for n := range count {
		f.bare(fmt.Sprint("user/", n))
	}
	each := (memoryInUse() - before) / count
	t.Logf("%d bytes each, with the client's socket", each)
	if each > maxBytes {
		t.Errorf("want at most %d", maxBytes)
	}
}

// fanOut subscribes clients that only count, and returns a function that gets messages to all of them.
func (f *fixture) fanOut(subscribers int) func(messages int) {
	sockets := make([]net.Conn, subscribers)
	for i := range sockets {
		sockets[i] = f.bare("a")
	}
	buffers := make([][64 << 10]byte, subscribers)
	m := message.Message{Topic: "a", Body: []byte(strings.Repeat("x", 127) + "|")}
	return func(messages int) {
		var readers sync.WaitGroup
		for i, socket := range sockets {
			readers.Go(func() {
				for seen := 0; seen < messages; {
					n, err := socket.Read(buffers[i][:])
					if err != nil {
						f.t.Error(err)
						return
					}
					seen += bytes.Count(buffers[i][:n], []byte("|"))
				}
			})
		}
		for range messages {
			f.admin.Publish(&m, nil)
		}
		readers.Wait()
	}
}

func TestDeliveryAllocatesNothing(t *testing.T) {
	const subscribers, messages = 100, 500
	deliver := start(t, setup{}).fanOut(subscribers)
	// What each message costs is shared by its subscribers, and so comes to a small fraction.
	if each := testing.AllocsPerRun(3, func() { deliver(messages) }) / (subscribers * messages); each > 0.25 {
		t.Errorf("%.2f allocations for each delivery", each)
	}
}

func BenchmarkFanOut(b *testing.B) {
	const subscribers, messages = 100, 256
	deliver := start(b, setup{}).fanOut(subscribers)
	for b.Loop() {
		deliver(messages)
	}
	b.ReportMetric(float64(b.N*subscribers*messages)/b.Elapsed().Seconds(), "deliveries/s")
}
