package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// Frames measures a node's writes to the log. It is safe for concurrent use.
type Frames struct{ commit, fsync, bytes, commits prometheus.Histogram }

// NewFrames returns Frames whose Observe is meant for [hub.Config.OnFrame].
func NewFrames() *Frames {
	histogram := func(name, help string, buckets []float64) prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets})
	}
	seconds := []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10}
	return &Frames{
		commit:  histogram("commit_duration_seconds", "Time from the arrival of a frame's first commit until it was applied.", seconds),
		fsync:   histogram("fsync_duration_seconds", "Time for the log to store a frame, with fsync and replication.", seconds),
		bytes:   histogram("frame_size_bytes", "Size of a frame.", prometheus.ExponentialBuckets(64, 4, 9)),
		commits: histogram("frame_commits", "Commits that shared a frame, and so an fsync.", prometheus.ExponentialBuckets(1, 4, 8)),
	}
}

// Observe records one frame.
func (f *Frames) Observe(frame hub.FrameStats) {
	f.commit.Observe(frame.Commit.Seconds())
	f.fsync.Observe(frame.Append.Seconds())
	f.bytes.Observe(float64(frame.Bytes))
	f.commits.Observe(float64(frame.Commits))
}

// Totals sums up all frames so far.
func (f *Frames) Totals() envelope.Frames {
	var commit, fsync dto.Metric
	_, _ = f.commit.Write(&commit), f.fsync.Write(&fsync) // a histogram's Write cannot fail
	return envelope.Frames{
		Count:         commit.GetHistogram().GetSampleCount(),
		CommitSeconds: commit.GetHistogram().GetSampleSum(),
		FsyncSeconds:  fsync.GetHistogram().GetSampleSum(),
	}
}
