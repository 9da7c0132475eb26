package httpapi

import (
	"cmp"
	"net/http"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/cloudevent"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

// publishEvents publishes the CloudEvents in r, all or none. Each starts from
// the message that the query describes.
func publishEvents(w http.ResponseWriter, r *http.Request, c *hub.Conn, mode cloudevent.Mode, base *message.Message) error {
	if base.ID != "" {
		return code.BadRequest.Errorf("a CloudEvent is identified by its source and id; leave id out of the query")
	}
	return rest.ReadBody(r, rest.MaxJSONBytes, func(body []byte) error {
		events, err := cloudevent.Decode(mode, r.Header, body)
		if err != nil {
			return err
		}
		for i, event := range events {
			m := *base
			m.ID, m.Body, m.Headers = event.ID, event.Body, append(event.Headers, base.Headers...)
			m.Key, m.ContentType = cmp.Or(m.Key, event.Key), cmp.Or(m.ContentType, event.ContentType)
			events[i] = m
		}
		switch {
		case mode != cloudevent.Batch:
			return publishOne(w, r, c, &events[0])
		case len(events) == 0: // the format allows it
			return rest.WriteJSON(w, http.StatusOK, map[string][]string{"published": {}})
		}
		return commitAll(w, r, c, &hub.Commit{Publish: events})
	})
}

// allowEvents answers the handshake with which a sender of CloudEvents asks
// whether it is welcome. It is, if its credential lets it publish there.
func allowEvents(w http.ResponseWriter, r *http.Request, id *access.Identity) error {
	if origin := r.Header.Get("WebHook-Request-Origin"); origin != "" {
		topic, err := topicOf(r)
		if err == nil {
			err = id.CheckPublish(topic)
		}
		if err != nil {
			return err
		}
		w.Header().Set("WebHook-Allowed-Origin", origin)
		w.Header().Set("WebHook-Allowed-Rate", "*")
	}
	w.Header().Set("Allow", "GET, POST, OPTIONS")
	return nil
}
