package hub

import (
	"testing"
	"time"
)

func TestTheRestsOfASurveyDoNotHoldBackAHubThatHasGoneQuiet(t *testing.T) {
	survey := cost{started: time.Now(), took: time.Second, rested: 750 * time.Millisecond}
	for quiet, want := range map[bool]time.Duration{false: 20 * time.Second, true: 5 * time.Second} {
		if got := survey.paidAt(quiet).Sub(survey.started); got != want {
			t.Errorf("quiet=%t: the next survey waits %s, want %s", quiet, got, want)
		}
	}
}
