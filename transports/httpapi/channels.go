package httpapi

import (
	"net/http"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

func listChannels(w http.ResponseWriter, _ *http.Request, c *hub.Conn) error {
	return rest.WriteJSON(w, http.StatusOK, map[string]any{"channels": append([]hub.Channel{}, c.Channels()...)})
}

func getChannel(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	channel, err := findChannel(c, r.PathValue("name"))
	if err != nil {
		return err
	}
	return rest.WriteJSON(w, http.StatusOK, channel)
}

func putChannel(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	name := r.PathValue("name")
	channel := hub.Channel{Name: name}
	if err := rest.ReadJSON(r, &channel); err != nil {
		return err
	}
	if channel.Name != name {
		return code.BadRequest.Errorf(`the path names the channel %.100q; leave out "name", or make it the same`, name)
	}
	_, absent := findChannel(c, name)
	if err := c.PutChannel(r.Context(), channel); err != nil {
		return err
	}
	return rest.WriteJSON(w, putStatus(absent != nil), channel)
}

func findChannel(c *hub.Conn, name string) (hub.Channel, error) {
	for _, channel := range c.Channels() {
		if channel.Name == name {
			return channel, nil
		}
	}
	return hub.Channel{}, code.NotFound.Errorf("there is no channel %.100q; GET /v1/channels lists them", name)
}
