package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/transports/envelope"
)

type statusCmd struct {
	remote `embed:""`
}

func (statusCmd) Help() string {
	return "It fails if the hub cannot commit, or refuses publishes for lack of room."
}

// hubStatus is what `hubbub status` prints.
type hubStatus struct {
	envelope.Status
	envelope.Queues
}

func (cmd *statusCmd) Run(ctx context.Context) error {
	var s hubStatus
	if err := cmd.get(ctx, "/v1/status", &s.Status); err != nil {
		return err
	}
	if err := cmd.get(ctx, "/v1/queues", &s.Queues); err != nil {
		return err
	}
	err := cmd.show(s, func(t *table) {
		s.summarize(t)
		t.row()
		t.row("PROTOCOL", "CONNECTIONS", "RECEIVED", "DELIVERED")
		for _, protocol := range slices.Sorted(maps.Keys(s.Protocols)) {
			traffic := s.Protocols[protocol]
			t.row(protocol, traffic.Connections, traffic.Received, traffic.Delivered)
		}
	})
	switch {
	case !s.Ready:
		return errors.Join(err, errors.New("the hub cannot commit at present; see its log"))
	case s.Full != "":
		return errors.Join(err, errors.New(safe(s.Full)))
	}
	return err
}

func (s *hubStatus) summarize(t *table) {
	t.row("Hub", fmt.Sprintf("%s, up %s", s.Version, envelope.Duration(s.Time.Sub(s.Started).Round(time.Second))))
	if len(s.Nodes) > 1 {
		for _, node := range s.Nodes {
			t.row("Node", node.Name+map[bool]string{true: " is live", false: " is DOWN"}[node.Live])
		}
	}
	store := size(s.StoreBytes)
	if s.MaxStoreBytes > 0 {
		store += " of " + size(s.MaxStoreBytes)
	}
	t.row("Store", fmt.Sprintf("%s; %s free on disk", store, size(s.FreeBytes)))
	if f := s.Frames; f.Count > 0 {
		t.row("Commits", fmt.Sprintf("%.2f ms on average, %.2f ms of it storing", 1000*f.CommitSeconds/float64(f.Count), 1000*f.FsyncSeconds/float64(f.Count)))
	}
	var owed, dead, invalid int
	for _, q := range s.Queues.Queues {
		owed, dead, invalid = owed+q.Ready+q.Leased+q.Delayed, dead+q.Dead, invalid+q.Invalid
	}
	t.row("Queues", fmt.Sprintf("%d, with %d waiting, %d dead, %d invalid", len(s.Queues.Queues), owed, dead, invalid))
	t.row("Sessions", fmt.Sprintf("%d, with %d online, %d waiting", s.Sessions, s.OnlineSessions, s.OwedToSessions))
	t.row("Refused", nonZero(s.Refused))
	t.row("Dropped", nonZero(s.Dropped))
}

func nonZero(counts map[string]uint64) (texts []string) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] > 0 {
			texts = append(texts, fmt.Sprintf("%d %s", counts[name], name))
		}
	}
	return texts
}
