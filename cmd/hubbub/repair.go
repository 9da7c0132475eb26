package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hubbub-mq/hubbub/durability"
	"github.com/hubbub-mq/hubbub/hub"
)

type repairCmd struct {
	dataDirectory `embed:""`
	output        `embed:""`

	To string `required:"" type:"path" placeholder:"DIR" help:"New directory for what can be saved. The damaged one is not changed."`
}

// repairReport says what a repair could not save.
type repairReport struct {
	Dir        string            `json:"dir"`
	LostFrames []durability.Span `json:"lost_frames,omitempty"`
	// LostMessages counts, by who was owed them, those lost up to ExactThrough.
	LostMessages map[string]int `json:"lost_messages,omitempty"`
	ExactThrough uint64         `json:"exact_through"`
	Last         uint64         `json:"last"`
	Republished  int            `json:"republished"`
	NewQueues    []string       `json:"new_queues,omitempty"`
}

func (cmd *repairCmd) Run(ctx context.Context) (err error) {
	salvage, err := durability.OpenSalvage(ctx, cmd.Data)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, salvage.Close()) }()

	wreck := hub.Wreck{Frames: salvage.Frames, Lost: func(index uint64) bool {
		return index < salvage.First || slices.ContainsFunc(salvage.Missing, func(s durability.Span) bool { return s.First <= index && index <= s.Last })
	}}
	if len(salvage.Checkpoints) > 0 {
		if wreck.Checkpoint, err = salvage.LoadCheckpoint(salvage.Checkpoints[0]); err != nil {
			return err
		}
	}
	repair, err := hub.NewRepair(wreck)
	if err != nil {
		return err
	}
	contents := durability.Contents{First: repair.First, Frames: repair.Frames, Checkpoint: repair.Checkpoint, State: repair.State}
	if err := durability.Create(ctx, cmd.To, contents); err != nil {
		return err
	}

	report := repairReport{
		Dir: cmd.To, LostFrames: salvage.Missing, LostMessages: map[string]int{}, Last: salvage.Last,
		ExactThrough: repair.ExactThrough, Republished: repair.Republished, NewQueues: repair.NewQueues,
	}
	for _, loss := range repair.Losses {
		report.LostMessages[loss.Holder] = loss.Messages
	}
	return cmd.show(report, func(t *table) {
		for _, span := range report.LostFrames {
			t.row("Lost", span)
		}
		for _, loss := range repair.Losses {
			t.row("Lost", fmt.Sprintf("%d messages of %s", loss.Messages, loss.Holder))
		}
		if report.ExactThrough < report.Last {
			t.row("Unknown", fmt.Sprintf("what the lost frames after frame %d held", report.ExactThrough))
			t.row("Undone", "acknowledgements and changes to sessions since then, so some messages will come again, even if a transaction answered them")
			t.row("Kept", fmt.Sprintf("%d later messages, and changes to queues, keys, channels and bridges", report.Republished))
		}
		if len(report.NewQueues) > 0 {
			t.row("Made anew", "with default settings: "+strings.Join(report.NewQueues, ", "))
		}
		t.row("Next", "hubbub serve --data "+cmd.To)
	})
}
