package server

import (
	"bytes"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// A Size is a number of bytes, written as "512KiB" or "10GB".
type Size int64

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	// A comma would be dropped, which makes 1,5GiB ten times too much.
	if err != nil || n > math.MaxInt64 || bytes.ContainsRune(text, ',') {
		return code.BadRequest.Errorf("%q is not a size such as 512KiB, 100MB or 1.5GiB", text)
	}
	*s = Size(n)
	return nil
}

func (s Size) String() string { return humanize.IBytes(uint64(s)) }
