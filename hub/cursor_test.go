package hub_test

import (
	"math"
	"strconv"
	"testing"

	"github.com/hubbub-mq/hubbub/hub"
)

func TestACursorIsWrittenAsItWasRead(t *testing.T) {
	for bit := range 63 {
		for _, seq := range []uint64{1<<bit - 1, 1 << bit} {
			text := strconv.FormatUint(math.MaxUint64>>bit, 32) + "-" + strconv.FormatUint(seq, 32)
			if c, err := hub.ParseCursor(text); err != nil || c.String() != text {
				t.Errorf("%s became %s (%v)", text, c, err)
			}
		}
	}
}
