package mqtt

import (
	"math"
	"math/rand/v2"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/ringmap"
	"github.com/hubbub-mq/hubbub/transports/mqtt/wire"
)

// A flight is a QoS 1 or 2 message that the client has not finished acknowledging.
type flight struct {
	receipt hub.Receipt
	awaits  wire.Type // PUBACK, PUBREC or PUBCOMP
}

// A window is the flights of one connection, by packet id.
type window struct {
	limit   int // no more than there are local ids
	flights ringmap.Map[flight]
	localID uint16
}

// newWindow starts its local ids anywhere. A client that has reconnected may still
// acknowledge what the last connection sent, and that must not settle another message.
func newWindow(limit int) window {
	return window{limit: limit, localID: hub.MaxSessionPacketID + rand.N[uint16](math.MaxUint16-hub.MaxSessionPacketID)}
}

func (w *window) full() bool { return w.flights.Len() >= w.limit }

func (w *window) put(packetID uint16, f flight) { w.flights.Set(uint64(packetID), f) }

// freeLocalID returns an unused id from above those that the hub keeps for
// stored sessions. The window must not be full.
func (w *window) freeLocalID() uint16 {
	for {
		if w.localID == math.MaxUint16 {
			w.localID = hub.MaxSessionPacketID
		}
		w.localID++
		if _, used := w.flights.Get(uint64(w.localID)); !used {
			return w.localID
		}
	}
}
