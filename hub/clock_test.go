package hub

import (
	"testing"
	"time"
)

func TestWrongClockAtStartUpIsNotTakenForDowntime(t *testing.T) {
	today := time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		lastFrame, now time.Time
		want           time.Duration
	}{
		"down for a weekend":       {today, today.Add(60 * time.Hour), 60 * time.Hour},
		"booted without a clock":   {today, time.Unix(30, 0), 0},
		"last ran without a clock": {time.Unix(30, 0), today, 0},
		"twice without a clock":    {time.Unix(30, 0), time.Unix(90, 0), 0},
		"booted years ahead":       {today, today.AddDate(11, 0, 0), 0},
	} {
		if got := downtime(c.lastFrame, c.now); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
