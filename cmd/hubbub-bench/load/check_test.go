package load

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

// A fakeBroker hands its one subscriber the messages that script names, once all have been published.
type fakeBroker struct {
	ctx       context.Context
	script    []int
	published [][]byte
	out       chan []byte
}

const scriptMessages = 4

func (b *fakeBroker) add(body []byte)         { b.published = append(b.published, bytes.Clone(body)) }
func (b *fakeBroker) confirmed() (int, error) { return scriptMessages, nil }

func (b *fakeBroker) flush() error {
	for _, n := range b.script {
		b.out <- b.published[n]
	}
	return nil
}

func (b *fakeBroker) next(see func([]byte) error) error {
	select {
	case body := <-b.out:
		return see(body)
	case <-b.ctx.Done():
		return b.ctx.Err()
	}
}

func play(ctx context.Context, s shape, script []int) error {
	s.publishers, s.subscribers, s.inFlight = 1, 1, scriptMessages
	_, err := runTrial(ctx, Options{Size: minBodyBytes}, Target{}, func(t *trial) error {
		b := &fakeBroker{ctx: t.ctx, script: script, out: make(chan []byte, len(script))}
		f, err := startFlow(t, protocol{
			publish:   func(*trial, string, string) (publisher, error) { return b, nil },
			subscribe: func(*trial, string, ...string) (subscriber, error) { return b, nil },
		}, s)
		if err == nil {
			_, err = f.send(t, scriptMessages)
		}
		return err
	})
	return err
}

func TestFlowCatchesLossRepeatsAndReordering(t *testing.T) {
	ordered, anyOrder := shape{}, shape{unordered: true}
	queue, twoKeys := shape{layout: competing}, shape{layout: competing, keys: 2}
	for name, c := range map[string]struct {
		shape  shape
		script []int
		want   string
	}{
		"in order":               {ordered, []int{0, 1, 2, 3}, ""},
		"first lost":             {ordered, []int{1, 2, 3}, "message 0 was lost"},
		"last lost":              {ordered, []int{0, 1, 2}, "3 of 4 deliveries arrived"},
		"repeated":               {ordered, []int{0, 1, 1, 2, 3}, "message 1 was repeated"},
		"swapped":                {ordered, []int{0, 2, 1, 3}, "message 1 was lost or overtaken"},
		"any order":              {anyOrder, []int{3, 0, 2, 1}, ""},
		"any order, lost":        {anyOrder, []int{3, 0, 1}, "3 of 4 deliveries arrived"},
		"a repeat hides no loss": {anyOrder, []int{3, 0, 0, 1}, "message 0 was repeated"},
		"queue":                  {queue, []int{0, 1, 2, 3}, ""},
		"queue, lost":            {queue, []int{0, 2, 3}, "3 of 4 deliveries arrived"},
		"queue, repeated":        {queue, []int{0, 1, 1, 3}, "message 1 was repeated"},
		"queue, swapped":         {queue, []int{0, 2, 1, 3}, "message 1 came after 2"},
		"keys may overtake":      {twoKeys, []int{1, 3, 0, 2}, ""},
		"swapped within a key":   {twoKeys, []int{0, 3, 2, 1}, "message 1 was lost or overtaken"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				err := play(t.Context(), c.shape, c.script)
				if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
					t.Errorf("got %v, want %q", err, c.want)
				}
			})
		})
	}
}

func TestBodiesAreFoundInAnyFrameUnlessDamaged(t *testing.T) {
	const size = 20
	body := newBody(size, 40_000)
	setNumber(body, 1<<30+7)
	var got []int
	see := func(publisher, n int) error { got = append(got, publisher, n); return nil }

	err := eachBody(slices.Concat([]byte(`[{"body":"`), body, []byte(`"},{"body":"`), body, []byte(`"}]`)), size, see)
	if want := []int{40_000, 1<<30 + 7, 40_000, 1<<30 + 7}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	if eachBody(body[:size-1], size, see) == nil {
		t.Error("a body that was cut short passed")
	}
}
