package durability

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// An inspection is a report with the surveys behind it.
type inspection struct {
	Report
	log, checkpoints survey
	manifests        []manifest // of Report.Checkpoints
}

func (d directory) inspect(ctx context.Context) (_ *inspection, err error) {
	found := &inspection{Report: Report{Dir: string(d)}}
	if found.log, err = d.survey(ctx, logStream); err != nil {
		return nil, err
	}
	if found.checkpoints, err = d.survey(ctx, checkpointStream); err != nil {
		return nil, err
	}
	id, err := d.readIdentity()
	if err := found.noteIf(err, errBadIdentity); err != nil {
		return nil, err
	}
	found.Node, found.Epoch = id.Node, id.Epoch
	var marked extent
	if id.Node == "" {
		marked, err = d.readExtent()
		if err := found.noteIf(err, errBadMarks); err != nil {
			return nil, err
		}
	}
	found.checkLog(marked)
	found.checkCheckpoints(marked.Checkpoint)
	return found, errors.Join(found.checkFiles(found.log), found.checkFiles(found.checkpoints))
}

func (in *inspection) problem(format string, args ...any) {
	in.Problems = append(in.Problems, fmt.Sprintf(format, args...))
}

// noteIf makes err a problem if it is damage, and returns any other error.
func (in *inspection) noteIf(err, damage error) error {
	if errors.Is(err, damage) {
		in.problem("%v", err)
		return nil
	}
	return err
}

// checkLog looks for holes. A replica has no marks: the cluster makes up for its ends.
func (in *inspection) checkLog(marked extent) {
	held := in.log.held()
	in.First, in.Last = max(marked.First, 1), max(marked.Last, held.Last)
	if marked.First == 0 {
		in.First = max(held.First, 1)
	}
	for _, b := range in.log.blocks {
		if in.Node != "" {
			in.First = max(in.First, b.skipped+1)
		} else if b.purged > 0 {
			in.Last = max(in.Last, b.purged+1) // a purge keeps the newest frame
		}
	}
	in.Missing = in.log.holes(Span{in.First, in.Last})
	for _, hole := range in.Missing {
		if hole.Last == in.Last {
			in.problem("the log has lost its end: %s", hole)
		} else {
			in.problem("the log has lost %s", hole)
		}
	}
}

func (in *inspection) checkCheckpoints(markedID uint64) {
	var all []manifest
	for _, b := range in.checkpoints.blocks {
		all = append(all, b.manifests...)
	}
	slices.Reverse(all)
	if markedID > 0 && (len(all) == 0 || all[0].ID < markedID) {
		in.problem("the newest checkpoint (%d) is lost", markedID)
	}
	if len(all) == 0 {
		return
	}
	for _, m := range all {
		switch {
		case m.ID != all[0].ID && m.ID != all[0].Previous:
		case len(in.checkpoints.holes(m.chunks())) > 0:
			in.problem("the checkpoint at frame %d has lost a part", m.Index)
		default:
			in.manifests, in.Checkpoints = append(in.manifests, m), append(in.Checkpoints, m.checkpoint())
		}
	}
	if in.Node == "" && all[0].Index > in.Last { // the marks were behind, after a power cut
		in.Missing = append(in.Missing, Span{in.Last + 1, all[0].Index})
		in.problem("the log has lost its end: %s", in.Missing[len(in.Missing)-1])
		in.Last = all[0].Index
	}
}

func (in *inspection) checkFiles(s survey) error {
	for _, b := range s.blocks {
		in.Bytes += int64(b.bytes)
		if b.cutsOff {
			in.problem("%s has changed at byte %d", s.files.Path(b.number), b.unreadableAt)
		}
	}
	if s.held().Last == 0 && in.Last == 0 || len(s.blocks) == 0 && in.Node != "" {
		return nil // the stream may be yet to be created
	}
	intact, err := s.files.SettingsIntact()
	if err == nil && !intact {
		in.problem("the settings in %s are missing or have changed", s.files)
	}
	return err
}

// syncNewestFrame flushes the block that holds the newest frame.
func (in *inspection) syncNewestFrame() error {
	for _, b := range slices.Backward(in.log.blocks) {
		if len(b.spans) > 0 {
			return syncPath(in.log.files.Path(b.number))
		}
	}
	return nil
}
