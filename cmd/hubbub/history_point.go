package main

import (
	"fmt"
	"time"

	"github.com/hubbub-mq/hubbub/transports/client"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// A moment is a flag that holds a time, or how long ago.
type moment struct{ at *time.Time }

func (m *moment) UnmarshalText(text []byte) error {
	at, err := time.Parse(time.RFC3339, string(text))
	if ago, durationErr := envelope.ParseDuration(string(text)); durationErr == nil {
		at, err = time.Now().Add(-ago), nil
	}
	if err != nil {
		return fmt.Errorf("%q is neither how long ago, such as 10m or 2d, nor a time, such as 2027-01-31T09:00:00Z", text)
	}
	m.at = &at
	return nil
}

// historyPoint is the flags that name a place in the history.
type historyPoint struct {
	After string `xor:"point" placeholder:"CURSOR" help:"Start in the history, after this cursor."`
	Since moment `xor:"point" placeholder:"WHEN" help:"Start in the history, this long ago (10m, 2d) or at this time (2027-01-31T09:00:00Z)."`
}

// point returns nil if neither flag was given.
func (p historyPoint) point() *client.Point {
	if p.After == "" && p.Since.at == nil {
		return nil
	}
	return &client.Point{After: p.After, Since: p.Since.at}
}
