package outbox

import (
	"bytes"
	"slices"
	"testing"
)

func TestShortRunsKeepFewBuffersAlive(t *testing.T) {
	const pieceBytes, runPieces, runs = 100, 10, 250
	var q queue
	for range 2 { // an emptied queue borrows afresh
		var want, got []byte
		for i := range runs {
			sheet := bytes.Repeat([]byte{byte(i)}, pieceBytes*runPieces)
			for at := 0; at < len(sheet); at += pieceBytes {
				q.lend(sheet[at : at+pieceBytes])
			}
			want = append(want, sheet...)
		}
		borrowed := 0
		for !q.empty() {
			for k := q.take(batchChunks, batchBytes); k != nil; k = k.release() {
				if got = append(got, k.bytes...); k.pool == loans {
					borrowed++
				}
			}
		}
		if borrowed != maxRunLoans || !slices.Equal(got, want) {
			t.Fatalf("borrowed from %d buffers, want %d; sent the right bytes: %t", borrowed, maxRunLoans, slices.Equal(got, want))
		}
	}
}
