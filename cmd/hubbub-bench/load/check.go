package load

import (
	"bytes"
	"fmt"
	"sync"
)

// A body is a mark, its publisher and its number in one letter per four bits, padding, and an end mark.
// That needs no escaping in JSON, and can be found in any protocol's frame without parsing it.
const (
	startMark, endMark = '~', '!'

	numberAt, paddingAt = 5, 13
	minBodyBytes        = 16
	maxPublishers       = 1 << 16
)

func newBody(size, publisher int) []byte {
	body := bytes.Repeat([]byte{'x'}, size)
	body[0], body[size-1] = startMark, endMark
	putLetters(body[1:numberAt], publisher)
	return body
}

func setNumber(body []byte, n int) { putLetters(body[numberAt:paddingAt], n) }

func putLetters(dst []byte, n int) {
	for i := len(dst) - 1; i >= 0; i, n = i-1, n>>4 {
		dst[i] = 'a' + byte(n&15)
	}
}

func letters(src []byte) (n int) {
	for _, c := range src {
		n = n<<4 | int((c-'a')&15)
	}
	return n
}

// eachBody calls see for every body of the given size in frame.
func eachBody(frame []byte, size int, see func(publisher, n int) error) error {
	for len(frame) > 0 {
		at := bytes.IndexByte(frame, startMark)
		if at < 0 {
			break
		}
		body := frame[at:]
		if len(body) < size || body[size-1] != endMark {
			return fmt.Errorf("a body is damaged: %.60q", body)
		}
		if err := see(letters(body[1:numberAt]), letters(body[numberAt:paddingAt])); err != nil {
			return err
		}
		frame = body[size:]
	}
	return nil
}

// A checker is shown the numbers of one publisher's messages as they arrive.
// Messages missing from the end are for the flow to notice, which knows how many were sent.
type checker interface{ see(n int) error }

// inOrder demands 0, 1, 2 and so on.
type inOrder struct{ next int }

func (c *inOrder) see(n int) error {
	if n != c.next {
		return misplaced(n, c.next)
	}
	c.next++
	return nil
}

func misplaced(n, want int) error {
	if n < want {
		return fmt.Errorf("message %d was repeated", n)
	}
	return fmt.Errorf("message %d was lost or overtaken: %d came in its place", want, n)
}

// byKey demands order within each key, where message n has the key n % len(seen). Workers share it.
type byKey struct {
	mu   sync.Mutex
	seen []int
}

func (c *byKey) see(n int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := n % len(c.seen)
	if want := key + c.seen[key]*len(c.seen); n != want {
		return misplaced(n, want)
	}
	c.seen[key]++
	return nil
}

// once takes any order, but no repeat. Workers share it.
type once struct {
	mu   sync.Mutex
	seen []uint64
}

func (c *once) see(n int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.seen) <= n/64 {
		c.seen = append(c.seen, 0)
	}
	if c.seen[n/64]&(1<<(n%64)) != 0 {
		return misplaced(n, n+1)
	}
	c.seen[n/64] |= 1 << (n % 64)
	return nil
}

// ascending is one worker's view of a first-in, first-out queue: others get the numbers that it skips.
type ascending struct {
	shared checker
	last   int
}

func (c *ascending) see(n int) error {
	if n < c.last {
		return fmt.Errorf("message %d came after %d", n, c.last)
	}
	c.last = n
	return c.shared.see(n)
}
