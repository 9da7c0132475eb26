package hub_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
)

func TestOnlyChangesThatTookEffectAreAudited(t *testing.T) {
	var log strings.Builder
	story(t, func(r *rig) {
		ctx := r.t.Context()
		audited := func(action string) int { return strings.Count(log.String(), `msg=audit action="`+action+`"`) }
		r.create("jobs", hub.QueueSettings{})
		r.ok(r.PutChannel(ctx, hub.Channel{Name: "orders", Topic: "orders/#"}))

		r.ok(r.DeleteChannel(ctx, "orders"))
		r.fails(r.DeleteChannel(ctx, "orders"), code.NotFound)
		same(r, "audited deletes", audited("delete channels"), 1)

		_, err := r.Rewind(ctx, "jobs", hub.Point{})
		r.ok(err)
		_, err = r.Rewind(ctx, "jobs:dead", hub.Point{})
		r.fails(err, code.BadRequest)
		same(r, "audited rewinds", audited("rewind queues"), 1)
	}, func(c *hub.Config) { c.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
}
