package link

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/hubtest"
	"github.com/hubbub-mq/hubbub/hub/message"
)

func TestAStallThatOutlastsAnyLeaseRepeatsAndReordersNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ok := func(_ any, err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		h := hubtest.Start(t, func(c *hub.Config) { c.Logger = slog.New(slog.DiscardHandler) })
		conn, err := Connect(h, nil)
		ok(conn, err)
		defer conn.Close()
		ok(conn.PutQueue(t.Context(), "q", QueueSettings([]string{"a"}), nil))
		publish := func(key string) {
			m := &message.Message{Topic: "a", Key: key, Body: make([]byte, readyBytes/2)}
			ok(hub.Await(t.Context(), func(done func(hub.Published, error)) { conn.Publish(m, done) }))
		}
		var sent []string
		_ = Live(t.Context(), func(l *Life) error {
			out, err := OpenOutflow(l, h, conn, "q", 10, new(Journal))
			ok(out, err)
			publish("1")
			publish("2")
			publish("3") // it waits in the hub, as the outflow has no room
			time.Sleep(hub.MaxLease / 2)
			publish("4")
			time.Sleep(hub.MaxLease/2 + time.Minute)
			publish("5")

			ctx, cancel := context.WithTimeout(l, time.Minute)
			defer cancel()
			for {
				parcels, err := out.Next(ctx, 0, "far", func(*message.Message) error { return nil })
				if err != nil {
					return err
				}
				sent = append(sent, parcels[0].Key)
				out.Settle([]Claim{parcels[0].Claim}, []error{nil})
			}
		})
		if !slices.Equal(sent, []string{"1", "2", "3", "4", "5"}) {
			t.Errorf("it sent %v", sent)
		}
	})
}
