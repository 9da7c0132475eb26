package server

import (
	"reflect"
	"testing"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/transports/mqtt"
)

// The tags spell the defaults out for --help, so they could drift.
func TestDefaultsAreThoseOfTheParts(t *testing.T) {
	c := DefaultConfig()
	if got, want := c.hub(nil, nil), hub.DefaultConfig(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, want := c.mqtt(), mqtt.DefaultSettings(); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := c.access(); !got.Local() || got.FailedLogins != access.DefaultFailedLogins {
		t.Errorf("got %+v", got)
	}
}
