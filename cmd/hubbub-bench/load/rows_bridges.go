package load

import (
	"cmp"
	"fmt"
	"time"

	"github.com/hubbub-mq/hubbub/transports/bridge/uplink"
)

// BridgedFilter matches the topic of every trial.
const BridgedFilter = "+/0"

// A Far is a second broker, and the line by which the target's bridge reaches it.
type Far struct {
	Target
	Line *uplink.Uplink // cut at first
}

var bridgeRows = []Row{
	{
		Name: "bridge", About: "a backlog of 5 million crosses a bridge after an outage",
		Setup:    Setup{Private: true, Bridged: true},
		Entrants: []Entrant{{Hubbub, "in order", hubBridge(5_000_000)}, {Mosquitto, "in any order", mosquittoBridge(5_000_000)}},
	},
	{
		Name: "bridge-far", About: "a backlog of 500,000 crosses a line that adds 100 ms each way",
		Setup:    Setup{Private: true, Bridged: true, LineDelay: 100 * time.Millisecond},
		Entrants: []Entrant{{Hubbub, "in order", hubBridge(500_000)}, {Mosquitto, "in any order", mosquittoBridge(500_000)}},
	},
}

func hubBridge(n int) job {
	return func(t *trial) error {
		put := func(clientID string) error {
			_, err := t.call("PUT", "/v1/bridges/far", fmt.Sprintf(`{"url":"http://%s","out":[%q],"client_id":%q}`, t.Far.Line.Addr, BridgedFilter, clientID))
			return err
		}
		if err := put("down"); err != nil {
			return err
		}
		return bridgeDrain(n, bulk, func() error { return put("up") })(t) // new settings cut the wait for the next try short
	}
}

// mosquittoBridge asks for no order, which Mosquitto does not keep across failed attempts to connect.
func mosquittoBridge(n int) job {
	s := bulk
	s.unordered = true
	return bridgeDrain(n, s, nil)
}

// bridgeDrain fills a bridge whose line is cut, and times from its first byte until a subscriber on the far side has all.
func bridgeDrain(n int, s shape, hurry func() error) job {
	return func(t *trial) error {
		f, err := storeAll(t, mqtt{qos: 1, session: left}.protocol(), s, t.scaled(n))
		if err != nil {
			return err
		}
		var owed, peak, farPeak int64
		err = t.within(func(t *trial) error {
			t.MQTT = t.Far.MQTT
			before, err := t.Usage()
			if err = cmp.Or(err, f.connectSubscribers(t)); err != nil {
				return err
			}
			owed = before.ResidentBytes
			t.watchMemory(t.Target, &peak)
			t.watchMemory(t.Far.Target, &farPeak)
			if err := t.mendLine(hurry); err != nil {
				return err
			}
			return t.throughput(func() (int, error) {
				_, err := f.send(t, 0)
				return f.tally().arrived, err
			})
		})
		t.record("memory owed", float64(owed)/1e6, megabytes)
		t.record("peak", float64(peak)/1e6, megabytes)
		t.record("far peak", float64(farPeak)/1e6, megabytes)
		return err
	}
}

// mendLine returns once the bridge has begun to use the line.
func (t *trial) mendLine(hurry func() error) (err error) {
	if t.Far.Line.Mend(); hurry != nil {
		err = hurry()
	}
	for deadline := time.Now().Add(patience); err == nil && t.Far.Line.Bytes.Load() == 0; err = t.sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("the bridge did not connect within %s", patience)
		}
	}
	return err
}

// watchMemory keeps peak up to date until the trial ends.
func (t *trial) watchMemory(broker Target, peak *int64) {
	t.repeat(func() error {
		u, err := broker.Usage()
		*peak = max(*peak, u.ResidentBytes)
		return cmp.Or(err, t.sleep(250*time.Millisecond))
	})
}
