package load

import (
	"slices"
	"testing"
)

func TestRatiosCompareMediansWithTheBestPeer(t *testing.T) {
	round := func(rate, cpu float64) []Figure { return []Figure{{"rate", rate, perSecond}, {"cpu", cpu, micros}} }
	got := summarize(Row{}, []Result{
		{Broker: Hubbub, Rounds: [][]Figure{round(9000, 1), round(10, 50), round(400, 2)}},
		{Broker: Mosquitto, Rounds: [][]Figure{round(100, 16)}},
		{Broker: NATS, Rounds: [][]Figure{round(50, 8)}},
		{Broker: RabbitMQ, Error: "it stopped"},
	}).Ratios
	if want := []Figure{{"rate", 4, times}, {"cpu", 0.25, times}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
