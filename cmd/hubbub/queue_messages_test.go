package main

import (
	"os"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

func TestReceiveGivesBackWhatAClosedPipeDidNotGet(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t)
	admin := h.As("")
	admin.Must("PUT", "/v1/queues/jobs", `{"lease":"1h"}`, nil)
	admin.Must("POST", "/v1/queues/jobs/messages", "one", nil)

	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	_ = reader.Close()
	receive := h.Command("queue", "receive", "jobs")
	receive.Stdout = writer
	if receive.Run() == nil {
		t.Error("receive succeeded, with nobody to print to")
	}
	var jobs struct{ Ready, Delayed, Leased int }
	if admin.Must("GET", "/v1/queues/jobs", "", &jobs); jobs.Ready+jobs.Delayed != 1 {
		t.Errorf("the queue holds %+v, want the message given back", jobs)
	}
}
