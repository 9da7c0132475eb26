package hub

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

// An encoding may be much smaller than its message, as when deflated, or much larger, as when escaped.
func TestLastingEncodingsNeverChangeAndSmallOnesKeepLittleAlive(t *testing.T) {
	sizes := rapid.SampledFrom([]int{1, 100, 5000, sheetBytes - 300, sheetBytes + 1, 4 * sheetBytes})
	body := make([]byte, 4*sheetBytes)
	rapid.Check(t, func(t *rapid.T) {
		var l live
		var lent, want [][]byte
		for i := range rapid.IntRange(1, 12).Draw(t, "messages") {
			var d Delivery
			d.Body = body[:sizes.Draw(t, "body")]
			encoded := bytes.Repeat([]byte{byte(i)}, sizes.Draw(t, "encoding"))
			l.beginOffer(&d, rapid.IntRange(1, 2*wideFanOut).Draw(t, "receivers"))
			shared, lasting := d.Shared(EncodingJSON, func(dst []byte, _ *Delivery) []byte { return append(dst, encoded...) })
			if !lasting {
				continue
			}
			if max(len(d.Body), len(encoded)) < sheetBytes/2 && cap(shared) > sheetBytes {
				t.Fatalf("a piece of %d bytes lies in a buffer of %d or more", len(shared), cap(shared))
			}
			lent, want = append(lent, shared), append(want, encoded)
		}
		for i := range lent {
			if !bytes.Equal(lent[i], want[i]) {
				t.Fatalf("piece %d has changed", i)
			}
		}
	})
}
