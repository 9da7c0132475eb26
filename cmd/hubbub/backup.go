package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hubbub-mq/hubbub/durability"
)

type backupCmd struct {
	File  string `arg:"" help:"Where to write the backup, or - for standard output."`
	Force bool   `help:"Replace the file if it exists, once the new backup is whole."`

	remote `embed:""`
}

func (cmd *backupCmd) Run(ctx context.Context) error {
	var p progress
	if cmd.File == "-" {
		if isTerminal(os.Stdout) {
			return errors.New("a backup is not text; name a file, or send standard output to one")
		}
		return cmd.download(ctx, os.Stdout, &p)
	}
	if _, err := os.Lstat(cmd.File); err == nil && !cmd.Force {
		return fmt.Errorf("%s exists; choose another name, or replace it with --force", cmd.File)
	}
	// Only a whole backup gets the name.
	partial, err := os.CreateTemp(filepath.Dir(cmd.File), filepath.Base(cmd.File)+".partial-")
	if err != nil {
		return fmt.Errorf("%w; name a file in a directory that you can write to", err)
	}
	defer func() { _ = os.Remove(partial.Name()) }()
	if err := errors.Join(cmd.download(ctx, partial, &p), partial.Sync(), partial.Close()); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), cmd.File); err != nil {
		return err
	}
	return cmd.report(p.Progress, "Backed up %s to %s, and verified it.", &p, cmd.File)
}

// download copies a backup from the hub to w, and verifies it on the way.
func (cmd *backupCmd) download(ctx context.Context, w io.Writer, p *progress) error {
	received, receiver := io.Pipe()
	verified := make(chan error, 1)
	go func() {
		err := durability.VerifyBackup(received, p.update)
		received.CloseWithError(err)
		verified <- err
	}()
	err := cmd.get(ctx, "/v1/backup", io.MultiWriter(receiver, w))
	receiver.CloseWithError(err)
	return cmp.Or(err, <-verified)
}

type restoreCmd struct {
	File string `arg:"" help:"The backup, or - for standard input."`

	dataDirectory `embed:""`
	output        `embed:""`
}

func (restoreCmd) Help() string {
	return "The directory must hold no store. Subscribers that resume from an older cursor are told of a gap."
}

func (cmd *restoreCmd) Run(ctx context.Context) error {
	var backup io.Reader
	if cmd.File == "-" {
		backup = stdin(ctx)
	} else {
		file, err := os.Open(cmd.File)
		if err != nil {
			return err
		}
		defer file.Close()
		backup = file
	}
	var p progress
	if err := durability.Restore(ctx, backup, cmd.Data, p.update); err != nil {
		return err
	}
	return cmd.report(p.Progress, "Restored %s into %s.", &p, cmd.Data)
}

// progress reports on standard error once a second.
type progress struct {
	durability.Progress
	due time.Time
}

func (p *progress) update(now durability.Progress) {
	if p.Progress = now; time.Now().Before(p.due) {
		return
	}
	if !p.due.IsZero() {
		note("%d%%: %s", 100*now.Frames/now.TotalFrames, p)
	}
	p.due = time.Now().Add(time.Second)
}

func (p *progress) String() string {
	return fmt.Sprintf("%s (%s)", counted(int(p.Frames), "frame"), size(p.Bytes))
}
