package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

type object = map[string]any

// asyncAPI serves the catalogue of channels as AsyncAPI 3.0.
func (a *API) asyncAPI(w http.ResponseWriter, _ *http.Request, c *hub.Conn) error {
	channels, operations := object{}, object{}
	for _, channel := range c.Channels() {
		pointer := "#/channels/" + url.PathEscape(strings.NewReplacer("~", "~0", "/", "~1").Replace(channel.Name))
		described, err := describeChannel(channel, pointer)
		if err != nil {
			return err
		}
		channels[channel.Name] = described
		for _, action := range []string{"send", "receive"} {
			operations[action+"-"+channel.Name] = object{"action": action, "channel": object{"$ref": pointer}}
		}
	}
	return rest.WriteJSON(w, http.StatusOK, object{
		"asyncapi":   "3.0.0",
		"info":       object{"title": "hubbub channels", "version": cmp.Or(a.config.Version, "dev")},
		"channels":   channels,
		"operations": operations,
	})
}

func describeChannel(channel hub.Channel, pointer string) (object, error) {
	message := object{}
	if channel.ContentType != "" {
		message["contentType"] = channel.ContentType
	}
	if len(channel.Schema) > 0 {
		var schema any
		decoder := json.NewDecoder(bytes.NewReader(channel.Schema))
		decoder.UseNumber()
		if err := decoder.Decode(&schema); err != nil {
			return nil, err
		}
		rebase(schema, pointer+"/messages/message/payload")
		message["payload"] = schema
	}
	address, parameters := addressOf(channel.Topic)
	described := object{"address": address, "messages": object{"message": message}, "x-filter": channel.Topic}
	if len(parameters) > 0 {
		described["parameters"] = parameters
	}
	if channel.Description != "" {
		described["description"] = channel.Description
	}
	if channel.Owner != "" {
		described["x-owner"] = channel.Owner
	}
	return described, nil
}

// addressOf writes a filter's wildcards as AsyncAPI's parameters.
func addressOf(filter string) (address string, parameters object) {
	parameters = object{}
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		switch level {
		case "+":
			name := "level" + strconv.Itoa(i+1)
			levels[i], parameters[name] = "{"+name+"}", object{"description": "Any one level."}
		case "#":
			levels[i], parameters["rest"] = "{rest}", object{"description": "Any number of levels."}
		}
	}
	return strings.Join(levels, "/"), parameters
}

// rebase keeps a schema's references to its own parts true once it lies at root
// in a larger document.
func rebase(schema any, root string) {
	switch node := schema.(type) {
	case object:
		if ref, ok := node["$ref"].(string); ok && (ref == "#" || strings.HasPrefix(ref, "#/")) {
			node["$ref"] = root + ref[1:]
		}
		for _, child := range node {
			rebase(child, root)
		}
	case []any:
		for _, child := range node {
			rebase(child, root)
		}
	}
}
