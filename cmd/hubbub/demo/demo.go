// Package demo gives a hub something to show: sensors on MQTT, a shop whose
// orders a worker bills, a webhook that often fails, and a live page. All of
// them use the hub from outside, as any other program would.
package demo

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hubbub-mq/hubbub/transports/client"
)

// Run simulates until ctx ends. It calls started with the address of the live page.
func Run(ctx context.Context, hubURL, mqttURL string, started func(page string)) error {
	c, err := client.New(client.Config{URL: hubURL, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer c.Close()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	siteURL := "http://" + listener.Addr().String()
	if err := declare(ctx, c, siteURL); err != nil {
		return err
	}

	parts, running := errgroup.WithContext(ctx)
	site := &http.Server{Handler: newSite(hubURL), ReadHeaderTimeout: time.Minute}
	context.AfterFunc(running, func() { _ = site.Close() })
	parts.Go(func() error { return site.Serve(listener) })
	parts.Go(func() error { return sell(running, c) })
	parts.Go(func() error { return c.Work(running, "billing", client.WorkOptions{Concurrency: 4}, bill) })
	for _, place := range []string{"berlin", "lagos", "lima", "osaka"} {
		for _, room := range []string{"freezer", "hall", "roof"} {
			parts.Go(func() error { return sense(running, strings.TrimPrefix(mqttURL, "mqtt://"), place, room) })
		}
	}
	started(siteURL)
	if err := parts.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func declare(ctx context.Context, c *client.Client, siteURL string) error {
	for path, settings := range map[string]string{
		"/v1/queues/billing":  `{"topics": ["orders/placed"], "max_attempts": 3, "retry": ["1s"]}`,
		"/v1/queues/shipping": `{"topics": ["orders/paid"], "max_attempts": 20, "retry": ["2s", "5s"], "webhook": {"url": "` + siteURL + `/ship"}}`,
		"/v1/queues/archive":  `{"topics": ["site/+/freezer/temp"], "max_messages": 5000, "overflow": "drop_oldest"}`,
		"/v1/channels/orders": `{"topic": "orders/#", "owner": "shop", "description": "An order, from checkout to payment.",
			"schema": {"type": "object", "required": ["order", "total"], "properties": {"total": {"type": "number"}}}}`,
	} {
		if err := c.Do(ctx, http.MethodPut, path, strings.NewReader(settings), nil); err != nil {
			return fmt.Errorf("declaring %s: %w", path, err)
		}
	}
	return nil
}

// every calls step with 1, 2, 3 and so on, until it fails or ctx ends.
func every(ctx context.Context, interval time.Duration, step func(n int) error) error {
	ticks := time.Tick(interval)
	for n := 1; ; n++ {
		if err := step(n); err != nil {
			return err
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
