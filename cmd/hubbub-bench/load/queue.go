package load

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"time"
)

// batchSize is how many messages a producer sends, and a worker takes, at a time.
const batchSize = 100

// queue is a way of using a hubbub queue over HTTP.
type queue struct {
	batch int
	keys  int
	where string
	// ackApart has workers acknowledge by a request of its own, and wait for the answer.
	ackApart bool
}

func (q queue) protocol() protocol {
	return protocol{
		prepare:   q.create,
		publish:   q.producer,
		verify:    allAcknowledged,
		subscribe: func(t *trial, _ string, _ ...string) (subscriber, error) { return q.worker(t) },
	}
}

func (q queue) settings(t *trial) string {
	return fmt.Sprintf(`{"topics":["%s/#"],"where":%q}`, t.name, q.where)
}

func (q queue) create(t *trial) error { return t.create("/v1/queues/"+t.name, q.settings(t)) }

// allAcknowledged waits for the last acknowledgements, but not for so long that a lease could run out.
func allAcknowledged(t *trial) error {
	for deadline := time.Now().Add(patience / 3); ; {
		answer, err := t.call("GET", "/v1/queues/"+t.name, "")
		var q struct{ Totals struct{ Added, Acked int } }
		if err = cmp.Or(err, json.Unmarshal(answer, &q)); err != nil || q.Totals.Added > 0 && q.Totals.Acked == q.Totals.Added {
			return err
		}
		if time.Now().After(deadline) || t.sleep(10*time.Millisecond) != nil {
			return fmt.Errorf("the queue counts %d of %d messages as acknowledged", q.Totals.Acked, q.Totals.Added)
		}
	}
}

func (q queue) producer(t *trial, id, topic string) (publisher, error) {
	p := hubbubJSON.postMany(topic)
	if p.keys = q.keys; q.keys > 0 {
		p.after = `","key":"` + id + "-"
	}
	return p.start(t)
}

// A worker receives a batch and acknowledges it.
type worker struct {
	caller
	receive, ack, commit string // heads of requests
	receipts, forwards   []byte
	ackApart             bool
}

func (q queue) worker(t *trial) (*worker, error) {
	c, err := t.caller()
	return &worker{
		caller:   c,
		ackApart: q.ackApart,
		receive:  t.requestHead("POST", fmt.Sprintf("%s/v1/queues/%s/receive?max=%d", t.HTTP, t.name, q.batch)),
		ack:      t.requestHead("POST", t.HTTP+"/v1/ack"),
		commit:   t.requestHead("POST", t.HTTP+"/v1/commit"),
	}, err
}

// next sends the last batch's receipts with its request for more, as JetStream's worker does.
func (w *worker) next(see func([]byte) error) error {
	batch, err := w.call(w.receive, w.receipts)
	if err != nil {
		return err
	}
	if len(w.receipts) > 0 && !bytes.HasSuffix(batch, []byte(`"failed":[]}`+"\n")) {
		return fmt.Errorf("acknowledgements failed: %s", batch[max(0, len(batch)-300):])
	}
	w.receipts = w.receipts[:0]
	if err := see(batch); err != nil || bytes.IndexByte(batch, startMark) < 0 {
		return err
	}
	if w.ackApart {
		return w.acknowledge(batch)
	}
	w.receipts = append(appendList(append(w.receipts, `{"ack":`...), batch, "receipt", "", ""), '}')
	return nil
}

func (w *worker) acknowledge(batch []byte) error {
	w.forwards = append(appendList(append(w.forwards[:0], `{"receipts":`...), batch, "receipt", "", ""), '}')
	answer, err := w.call(w.ack, w.forwards)
	if err == nil && bytes.Contains(answer, []byte(`"code"`)) {
		err = fmt.Errorf("acknowledgements failed: %.300s", answer)
	}
	return err
}

// relay receives a batch and publishes it on a topic: in the commit that acknowledges it, or in one before that.
func (w *worker) relay(topic string, atomically bool) error {
	batch, err := w.call(w.receive, nil)
	if err != nil || bytes.IndexByte(batch, startMark) < 0 {
		return err
	}
	w.forwards = appendList(append(w.forwards[:0], `{"publish":`...), batch, "body", `{"topic":"`+topic+`","body":`, "}")
	if atomically {
		w.forwards = append(appendList(append(w.forwards, `,"ack":`...), batch, "receipt", "", ""), '}')
		_, err = w.call(w.commit, w.forwards)
		return err
	}
	w.receipts = append(appendList(append(w.receipts[:0], `{"ack":`...), batch, "receipt", "", ""), '}')
	if _, err = w.call(w.commit, append(w.forwards, '}')); err == nil {
		_, err = w.call(w.commit, w.receipts)
	}
	return err
}

// appendList appends a JSON list with an item for each message in batch: a field's string, between before and after.
func appendList(dst, batch []byte, field, before, after string) []byte {
	name, separator := []byte(`"`+field+`":"`), byte('[')
	for _, rest, found := bytes.Cut(batch, name); found; _, rest, found = bytes.Cut(rest, name) {
		dst = append(append(append(dst, separator), before...), '"')
		dst = append(append(dst, rest[:bytes.IndexByte(rest, '"')+1]...), after...)
		separator = ','
	}
	return append(dst, ']')
}
