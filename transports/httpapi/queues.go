package httpapi

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/envelope/hubjson"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

func (a *API) listQueues(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	infos, err := c.Queues(r.Context())
	if err != nil {
		return err
	}
	list := envelope.Queues{Queues: make([]envelope.Queue, len(infos))}
	for i, info := range infos {
		if list.Queues[i], err = a.describe(c, info, nil); err != nil {
			return err
		}
	}
	return rest.WriteJSON(w, http.StatusOK, list)
}

func (a *API) getQueue(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	return a.writeQueue(w, r, c, http.StatusOK, nil)
}

func (a *API) putQueue(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	var asked envelope.QueueSettings
	if err := rest.ReadJSON(r, &asked); err != nil {
		return err
	}
	settings, start, err := hubjson.QueueSettings(asked)
	if err != nil {
		return err
	}
	shownOnce, err := a.prepareWebhook(r, c, asked.Webhook, &settings)
	if err != nil {
		return err
	}
	created, err := c.PutQueue(r.Context(), r.PathValue("name"), settings, start)
	if err != nil {
		return err
	}
	return a.writeQueue(w, r, c, putStatus(created), shownOnce)
}

func putStatus(created bool) int {
	if created {
		return http.StatusCreated
	}
	return http.StatusOK
}

func (a *API) prepareWebhook(r *http.Request, c *hub.Conn, raw []byte, settings *hub.QueueSettings) (shownOnce any, err error) {
	if len(raw) == 0 || string(raw) == "null" {
		return nil, nil
	}
	if a.config.Webhooks == nil {
		return nil, code.BadRequest.Errorf(`this hub runs without webhooks; leave out "webhook"`)
	}
	previous, err := c.Queue(r.Context(), r.PathValue("name"))
	if err != nil && code.Of(err) != code.UnknownQueue {
		return nil, err
	}
	return a.config.Webhooks.Prepare(raw, previous.Settings.Webhook, settings)
}

func (a *API) writeQueue(w http.ResponseWriter, r *http.Request, c *hub.Conn, status int, shownOnce any) error {
	info, err := c.Queue(r.Context(), r.PathValue("name"))
	if err != nil {
		return err
	}
	queue, err := a.describe(c, info, shownOnce)
	if err != nil {
		return err
	}
	return rest.WriteJSON(w, status, queue)
}

// describe shows a webhook only to admins, since its URL is often a secret in itself.
func (a *API) describe(c *hub.Conn, info hub.QueueInfo, shownOnce any) (queue envelope.Queue, err error) {
	queue = hubjson.Queue(info)
	if len(info.Settings.Webhook) > 0 && a.config.Webhooks != nil && c.Identity().Admin {
		queue.Webhook, err = mergeObjects(a.config.Webhooks.Describe(info.Name, info.Settings.Webhook), shownOnce)
	}
	return queue, err
}

// mergeObjects returns one JSON object with the fields of all. The last wins.
func mergeObjects(objects ...any) (json.RawMessage, error) {
	merged := map[string]json.RawMessage{}
	for _, object := range objects {
		text, err := json.Marshal(object)
		if err == nil && string(text) != "null" {
			err = json.Unmarshal(text, &merged)
		}
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(merged)
}

func pause(paused bool) rest.HandlerFunc {
	return act(func(c *hub.Conn, ctx context.Context, name string) error { return c.PauseQueue(ctx, name, paused) })
}

func purge(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	if err := readNothing(r); err != nil {
		return err
	}
	purged, err := c.PurgeQueue(r.Context(), r.PathValue("name"))
	if err != nil {
		return err
	}
	return rest.WriteJSON(w, http.StatusOK, envelope.Purged{Purged: purged})
}

func rewind(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	var asked envelope.Point
	if err := rest.ReadJSON(r, &asked); err != nil {
		return err
	}
	to, err := hubjson.Point(asked)
	if err != nil {
		return err
	}
	added, err := c.Rewind(r.Context(), r.PathValue("name"), to)
	if err != nil {
		return err
	}
	return rest.WriteJSON(w, http.StatusOK, envelope.Rewound{Added: added})
}

func redrive(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	var asked envelope.Redrive
	if err := rest.ReadJSON(r, &asked); err != nil {
		return err
	}
	name := r.PathValue("name")
	only, err := cursorsOf(r.Context(), c, name, asked.IDs)
	if err != nil {
		return err
	}
	for i, text := range asked.Cursors {
		cursor, err := hub.ParseCursor(text)
		if err != nil {
			return fmt.Errorf("cursors[%d]: %w", i, err)
		}
		only = append(only, cursor)
	}
	if only == nil && (asked.Cursors != nil || asked.IDs != nil) {
		return code.BadRequest.Errorf("the list is empty; to redrive every message, send no body")
	}
	redriven, err := c.Redrive(r.Context(), name, only)
	if err != nil {
		return err
	}
	return rest.WriteJSON(w, http.StatusOK, envelope.Redriven{Redriven: redriven})
}

// cursorsOf finds the oldest message of a queue with each id. The hub keeps no
// index of ids, so this reads the queue until it has them all.
func cursorsOf(ctx context.Context, c *hub.Conn, queue string, ids []string) (cursors []hub.Cursor, err error) {
	missing := map[string]bool{}
	for _, id := range ids {
		missing[id] = true
	}
	for page := (hub.Page{More: true}); page.More && len(missing) > 0; {
		if page, err = c.Peek(ctx, queue, page.Next, message.MaxBatchItems); err != nil {
			return nil, err
		}
		for i := range page.Messages {
			if id := page.Messages[i].MessageID(); missing[id] {
				delete(missing, id)
				cursors = append(cursors, page.Messages[i].Cursor)
			}
		}
	}
	for i, id := range ids {
		if missing[id] {
			return nil, code.NotFound.Errorf("ids[%d]: %s holds no message with the id %.100q; nothing was redriven", i, queue, id)
		}
	}
	return cursors, nil
}
