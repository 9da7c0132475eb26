package mqtt

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// MQTT has no place for some fields of a message, so they travel as user properties.
const (
	propertyPrefix = "hubbub-"
	// wantedProperty, in CONNECT, lists the fields to add to each delivery.
	wantedProperty = propertyPrefix + "properties"
)

// applyHubProperties sets the fields that m's user properties name. The
// properties stay, since subscribers must get them all [MQTT-3.3.2-17].
func applyHubProperties(m *message.Message) error {
	for _, h := range m.Headers {
		switch h.Name {
		case propertyPrefix + "id":
			m.ID = h.Value
		case propertyPrefix + "key":
			m.Key = h.Value
		case propertyPrefix + "delay":
			delay, err := envelope.ParseDuration(h.Value)
			if err != nil {
				return code.BadRequest.Errorf("%s: %v", h.Name, err)
			}
			m.Delay = delay
		}
	}
	return nil
}

// deliveryFields are what a subscriber can ask for. Each is empty where it does not apply.
var deliveryFields = map[string]func(*hub.Delivery) string{
	"id":          (*hub.Delivery).MessageID,
	"key":         func(d *hub.Delivery) string { return d.Key },
	"sender":      func(d *hub.Delivery) string { return d.Sender },
	"time":        func(d *hub.Delivery) string { return d.Time.UTC().Format(time.RFC3339Nano) },
	"reason":      func(d *hub.Delivery) string { return d.Reason },
	"description": func(d *hub.Delivery) string { return d.Description },
	"cursor": func(d *hub.Delivery) string {
		if d.Cursor.IsZero() {
			return ""
		}
		return d.Cursor.String()
	},
	"attempt": func(d *hub.Delivery) string {
		if d.Attempt == 0 {
			return ""
		}
		return strconv.Itoa(d.Attempt)
	},
}

// wantedFields are the user properties that a subscriber asked for, by their full names.
type wantedFields []string

func parseWantedFields(connectProperties []message.Header) (wanted wantedFields, err error) {
	for _, p := range connectProperties {
		if p.Name != wantedProperty {
			continue
		}
		for field := range strings.SplitSeq(p.Value, ",") {
			field = strings.TrimSpace(field)
			if deliveryFields[field] == nil {
				return nil, code.BadRequest.Errorf("%s lists %.40q; choose from %s", wantedProperty, field,
					strings.Join(slices.Sorted(maps.Keys(deliveryFields)), ", "))
			}
			if name := propertyPrefix + field; !slices.Contains(wanted, name) {
				wanted = append(wanted, name)
			}
		}
	}
	return wanted, nil
}

// headers returns d's headers and then the wanted fields. These replace any of
// the same name, or a publisher could pass for another sender.
func (w wantedFields) headers(d *hub.Delivery) []message.Header {
	headers := make([]message.Header, 0, len(d.Headers)+len(w))
	for _, h := range d.Headers {
		if !slices.Contains(w, h.Name) {
			headers = append(headers, h)
		}
	}
	for _, name := range w {
		if value := deliveryFields[name[len(propertyPrefix):]](d); value != "" {
			headers = append(headers, message.Header{Name: name, Value: value})
		}
	}
	return headers
}
