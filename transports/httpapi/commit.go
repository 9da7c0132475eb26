package httpapi

import (
	"net/http"
	"sync"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/envelope/hubjson"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

// A draft is the room in which a commit is read. Growing it afresh each time
// would be two fifths of all that a busy work queue allocates.
type draft struct {
	asked  envelope.Commit
	commit hub.Commit
}

var drafts = sync.Pool{New: func() any { return new(draft) }}

func (d *draft) recycle() {
	// The decoder keeps the fields that a request leaves out, so nothing of
	// this one may remain, even past the end of the list.
	envelopes := d.asked.Publish[:cap(d.asked.Publish)]
	if len(envelopes) > 2*len(d.asked.Publish)+16 {
		return // not worth wiping for requests this small
	}
	clear(envelopes)
	clear(d.commit.Publish)
	d.asked = envelope.Commit{Publish: envelopes[:0]}
	drafts.Put(d)
}

func commit(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	d := drafts.Get().(*draft)
	defer d.recycle()
	return rest.ViewJSON(r, &d.asked, func() error {
		if err := hubjson.FillCommit(&d.commit, &d.asked); err != nil {
			return err
		}
		return commitAll(w, r, c, &d.commit)
	})
}

func commitAll(w http.ResponseWriter, r *http.Request, c *hub.Conn, cm *hub.Commit) error {
	committed, err := hub.Await(r.Context(), func(done func(hub.Committed, error)) { c.Commit(cm, done) })
	if err == nil {
		rest.WriteFields(w, func(dst []byte) []byte { return hubjson.AppendCommitted(dst, committed) })
	}
	return err
}
