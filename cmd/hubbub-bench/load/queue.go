package load

import (
	"bytes"
	"fmt"
)

// batchSize is how many messages a producer sends, and a worker takes, at a time.
const batchSize = 100

// queue is a way of using a hubbub queue over HTTP.
type queue struct {
	batch int
	keys  int
	where string
}

func (q queue) protocol() protocol {
	return protocol{prepare: q.create, publish: q.producer, subscribe: q.worker}
}

func (q queue) create(t *trial) error {
	return t.createQueue(t.name, fmt.Sprintf(`{"topics":["%s/#"],"where":%q}`, t.name, q.where))
}

func (t *trial) createQueue(name, settings string) error {
	_, err := t.call("PUT", "/v1/queues/"+name, settings)
	if err == nil {
		t.afterwards(func() error { _, err := t.call("DELETE", "/v1/queues/"+name, ""); return err })
	}
	return err
}

func (q queue) producer(t *trial, id, topic string) (publisher, error) {
	p := poster{open: `{"publish":[`, before: fmt.Sprintf(`{"topic":%q,"body":"`, topic), after: `"}`, end: `]}`, keys: q.keys}
	if q.keys > 0 {
		p.after = `","key":"` + id + "-"
	}
	return p.start(t, "/v1/commit")
}

// A worker receives a batch and acknowledges it.
type worker struct {
	caller
	receive, ack string
	receipts     []byte
}

func (q queue) worker(t *trial, _ string, _ ...string) (subscriber, error) {
	c, err := t.caller()
	return &worker{
		caller:  c,
		receive: t.requestHead("POST", fmt.Sprintf("%s/v1/queues/%s/receive?max=%d", t.HTTP, t.name, q.batch)),
		ack:     t.requestHead("POST", t.HTTP+"/v1/ack"),
	}, err
}

func (w *worker) next(see func([]byte) error) error {
	batch, err := w.call(w.receive, nil)
	if err != nil {
		return err
	}
	const open, field = `{"receipts":[`, `"receipt":"`
	w.receipts = append(w.receipts[:0], open...)
	for _, rest, found := bytes.Cut(batch, []byte(field)); found; _, rest, found = bytes.Cut(rest, []byte(field)) {
		w.receipts = append(append(append(w.receipts, '"'), rest[:bytes.IndexByte(rest, '"')+1]...), ',')
	}
	if err := see(batch); err != nil || len(w.receipts) == len(open) {
		return err
	}
	w.receipts = append(w.receipts[:len(w.receipts)-1], "]}"...)
	answer, err := w.call(w.ack, w.receipts)
	if err == nil && bytes.Contains(answer, []byte(`"code"`)) {
		err = fmt.Errorf("acknowledgements failed: %.300s", answer)
	}
	return err
}
