//go:build linux

package main

import (
	"context"
	"errors"
	"net/url"

	"github.com/hubbub-mq/hubbub/cmd/hubbub-bench/load"
	"github.com/hubbub-mq/hubbub/transports/bridge/uplink"
)

// withBrokers starts an entrant's broker, after a second of its kind if the row bridges to one.
func (cmd *command) withBrokers(ctx context.Context, row load.Row, e load.Entrant, use func(load.Target) error) error {
	if !row.Setup.Bridged {
		return cmd.withBroker(ctx, row, e, nil, use)
	}
	unprofiled := *cmd
	unprofiled.Profile = ""
	return unprofiled.withBroker(ctx, row, e, nil, func(far load.Target) error {
		door := far.MQTT
		if e.Broker == load.Hubbub {
			door = far.HTTP
		}
		address, err := url.Parse(door)
		if err != nil {
			return err
		}
		line, err := uplink.Start(address.Host, row.Setup.LineDelay)
		if err != nil {
			return err
		}
		line.Cut()
		return errors.Join(cmd.withBroker(ctx, row, e, &load.Far{Target: far, Line: line}, use), line.Close())
	})
}
