package main

import (
	"context"
	"fmt"

	"github.com/hubbub-mq/hubbub/durability"
)

// dataDirectory is the flag of every subcommand that works on a stopped hub's store.
type dataDirectory struct {
	Data string `env:"HUBBUB_DATA" default:"./hubbub-data" type:"path" help:"Directory of the store."`
}

type checkCmd struct {
	dataDirectory `embed:""`
	output        `embed:""`
}

func (cmd *checkCmd) Run(ctx context.Context) error {
	report, err := durability.Check(ctx, cmd.Data)
	if err != nil {
		return err
	}
	err = cmd.show(report, func(t *table) {
		t.row("Store", report.Dir)
		if report.Node != "" {
			t.row("Node", report.Node)
		}
		t.row("Size", size(report.Bytes))
		t.row("Log", durability.Span{First: report.First, Last: report.Last})
		for _, c := range report.Checkpoints {
			t.row("Checkpoint", fmt.Sprintf("at frame %d, %s", c.Index, size(c.Bytes)))
		}
		for _, problem := range report.Problems {
			t.row("Damage", problem)
		}
		if len(report.Problems) == 0 {
			t.row("Damage", "none")
		}
	})
	if err != nil || len(report.Problems) == 0 {
		return err
	}
	return fmt.Errorf("the store is damaged. %s", report.Remedy())
}
