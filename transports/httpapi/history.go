package httpapi

import (
	"cmp"
	"math"
	"net/http"
	"strconv"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/envelope/hubjson"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

const (
	defaultPageItems  = 100
	retainedPartBytes = 64 << 10
)

func limitOf(q *rest.Params) int { return q.Int("limit", defaultPageItems, 1, message.MaxBatchItems) }

func history(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	filters, err := topicsOf(r)
	q := rest.Query(r)
	query := hub.HistoryQuery{
		Filters: filters, After: q.Cursor("after"), Before: q.Cursor("before"), Since: q.Time("since"),
		Limit: q.Int("last", limitOf(q), 1, message.MaxBatchItems),
	}
	// With a start, pages run forward from it. With only an end, they run back from that.
	query.Backward = q.Has("last") || !query.Before.IsZero() && query.After.IsZero() && query.Since.IsZero()
	if q.Has("last") && q.Has("limit") {
		q.Refuse("last", code.BadRequest.Errorf("give last or limit, not both"))
	}
	if err = cmp.Or(err, q.Err()); err != nil {
		return err
	}
	page, err := c.History(r.Context(), query)
	if err == nil {
		writePage(w, page)
	}
	return err
}

func writePage(w http.ResponseWriter, page hub.Page) {
	rest.WriteFields(w, func(dst []byte) []byte {
		dst = appendMessages(dst, page.Messages)
		if !page.Next.IsZero() {
			dst = envelope.AppendField(dst, "next", page.Next.String())
		}
		dst = strconv.AppendBool(append(dst, `,"more":`...), page.More)
		return strconv.AppendBool(append(dst, `,"gap":`...), page.Gap)
	})
}

func appendMessages(dst []byte, messages []hub.Delivery) []byte {
	dst = append(dst, `"messages":[`...)
	for i := range messages {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = hubjson.AppendDelivery(dst, &messages[i])
	}
	return append(dst, ']')
}

// retained writes the values as it reads them, since there may be any number.
func retained(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	filter, err := topicOf(r)
	q := rest.Query(r)
	limit := q.Int("limit", math.MaxInt32, 1, math.MaxInt32)
	if err = cmp.Or(err, q.Err()); err != nil {
		return err
	}
	w.Header().Set("Content-Type", rest.JSONType)
	part := []byte(`{"messages":[`)
	count, more, begun := 0, false, false
	for d, err := range c.Retained(r.Context(), filter) {
		if err != nil && !begun {
			return err
		}
		if err != nil {
			panic(http.ErrAbortHandler) // too late for a status, and a short list must not pass for all
		}
		if more = count == limit; more {
			break
		}
		if count++; count > 1 {
			part = append(part, ',')
		}
		if part = hubjson.AppendDelivery(part, d); len(part) >= retainedPartBytes {
			if rest.WritePart(w, part) != nil {
				return nil // the client has gone
			}
			part, begun = part[:0], true
		}
	}
	_ = rest.WritePart(w, append(strconv.AppendBool(append(part, `],"more":`...), more), "}\n"...))
	return nil
}

func presence(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	topic, err := topicOf(r)
	if err != nil {
		return err
	}
	members, err := c.Presence(topic)
	if err != nil {
		return err
	}
	return rest.WriteJSON(w, http.StatusOK, envelope.Members{Members: hubjson.Members(members)})
}

func (a *API) cursor(w http.ResponseWriter, _ *http.Request, _ *hub.Conn) error {
	return rest.WriteJSON(w, http.StatusOK, envelope.Position{Cursor: a.config.Hub.Cursor().String()})
}
