package mqtt

import (
	"log/slog"
	"sync/atomic"

	"golang.org/x/time/rate"
)

const (
	logLinesPerSecond = 2
	logBurstLines     = 50
)

// A throttledLog keeps clients from filling the disk with their mistakes.
type throttledLog struct {
	logger  *slog.Logger
	limiter *rate.Limiter
	skipped atomic.Int64
}

func newThrottledLog(logger *slog.Logger) *throttledLog {
	return &throttledLog{logger: logger, limiter: rate.NewLimiter(logLinesPerSecond, logBurstLines)}
}

func (l *throttledLog) warn(text string, args ...any) {
	if !l.limiter.Allow() {
		l.skipped.Add(1)
		return
	}
	if skipped := l.skipped.Swap(0); skipped > 0 {
		args = append(args, "lines_skipped", skipped)
	}
	l.logger.Warn(text, args...)
}
