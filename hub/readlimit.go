package hub

import "time"

// readBytesPerSecond is as much as a purge frees under traffic.
const readBytesPerSecond = 32 << 20

// A readLimit keeps background work from taking the disk from the appends. Twice what
// the traffic writes is free, so that the work keeps up, and on a quiet hub all is.
type readLimit struct {
	unpaid   int64 // bytes read, and not yet rested for
	logBytes int64 // as last seen, plus what the work itself has written since
	grown    int64 // the traffic's bytes since loud
	loud     time.Time
}

func (l *readLimit) read(bytes int)  { l.unpaid += int64(bytes) }
func (l *readLimit) wrote(bytes int) { l.logBytes += int64(bytes) }

func (l *readLimit) due() bool { return l.unpaid >= readBytesPerSecond/100 }

// settle returns how long to rest for what has been read.
func (l *readLimit) settle(logBytes int64, now time.Time) time.Duration {
	traffic := max(logBytes-l.logBytes, 0)
	if l.logBytes, l.grown = logBytes, l.grown+traffic; l.grown >= quietBytes {
		l.grown, l.loud = 0, now
	}
	owed := l.unpaid - 2*traffic
	l.unpaid = min(max(owed, -readBytesPerSecond/8), 0) // credit does not pile up
	if owed < 0 || now.Sub(l.loud) > janitorInterval {
		return 0
	}
	return time.Duration(owed) * time.Second / readBytesPerSecond
}
