package load

import (
	"fmt"
	"strings"
	"time"
)

var fleetRows = []Row{
	{
		Name: "devices", About: "10,000 persistent devices are cut off and resume three times, then get a QoS 1 broadcast",
		Setup: Setup{Private: true},
		Entrants: []Entrant{
			{Hubbub, "MQTT", devices(true)}, {Mosquitto, "MQTT", devices(false)}, {NATS, "MQTT", devices(false)},
		},
	},
	{
		Name: "browsers", About: "10,000 browsers resume their own topics, among a gigabyte of other traffic",
		Setup:    Setup{Private: true, HubFlags: []string{"--history-size", "2GiB"}},
		Entrants: []Entrant{{Hubbub, "WebSocket", browsers}},
	},
}

// stateMetric is the size of what hubbub keeps about sessions, queues and topics.
const stateMetric = "hubbub_state_bytes"

func devices(hasStateMetric bool) job {
	return func(t *trial) error {
		everyone := shape{layout: broadcast, publishers: 1, subscribers: t.clients(10_000), inFlight: 1}
		if err := leaveSessions(t, everyone); err != nil {
			return err
		}
		var resumes, states []float64
		var f *flow
		resume := func(t *trial) (err error) {
			start := time.Now()
			if f, err = startFlow(t, mqtt{qos: 1, session: resumed}.protocol(), everyone); err != nil {
				return err
			}
			resumes = append(resumes, time.Since(start).Seconds())
			if hasStateMetric {
				var state float64
				state, err = t.metric(stateMetric)
				states = append(states, state)
			}
			return err
		}
		_, err := t.timed(func() error {
			for range 2 {
				if err := t.within(resume); err != nil {
					return err
				}
			}
			return resume(t)
		})
		if err != nil {
			return err
		}
		start := time.Now()
		_, err = f.send(t, 1)
		t.record("all resume", median(resumes), seconds)
		t.record("broadcast", time.Since(start).Seconds(), seconds)
		if hasStateMetric {
			t.record("state, third resume / first", states[2]/states[0], times)
		}
		return err
	}
}

// leaveSessions connects a shape's subscribers as persistent sessions, and cuts them off.
func leaveSessions(t *trial, s shape) error {
	return t.within(func(t *trial) error {
		_, err := startSubscribers(t, mqtt{qos: 1, session: left}.protocol(), s)
		return err
	})
}

func browsers(t *trial) error {
	cursor, err := t.cursor()
	if err != nil {
		return err
	}
	n := t.clients(10_000)
	missed, err := newFlow(t, resuming(cursor), shape{layout: paired, publishers: n, subscribers: n})
	if err != nil {
		return err
	}
	if err := t.within(func(t *trial) error { return scatter(t, missed) }); err != nil {
		return err
	}
	took, err := t.timed(func() error { _, err := missed.drain(t); return err })
	t.record("all resume", took.Seconds(), seconds)
	return err
}

// scatter stores one message for each of a flow's publishers, spread evenly through a gigabyte of others.
func scatter(t *trial, f *flow) error {
	const parts, otherBytes = 100, 1000
	other := &flow{senders: []*sender{newSender(bulk, 0, otherBytes)}}
	var err error
	if other.senders[0].publisher, err = qos1.publish(t, t.clientID("other", 0), "other"); err != nil {
		return err
	}
	for part := range parts {
		if _, err := other.send(t, t.scaled(1e9/otherBytes/parts)); err != nil {
			return err
		}
		var items []string
		for i := part; i < len(f.senders); i += parts {
			s := f.senders[i]
			setNumber(s.body, int(s.sent.Add(1))-1)
			items = append(items, fmt.Sprintf(`{"topic":%q,"body":"%s"}`, t.topic(i), s.body))
		}
		if len(items) == 0 {
			continue
		}
		if _, err := t.call("POST", "/v1/commit", `{"publish":[`+strings.Join(items, ",")+`]}`); err != nil {
			return err
		}
	}
	return nil
}
