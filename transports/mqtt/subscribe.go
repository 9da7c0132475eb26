package mqtt

import (
	"strings"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/topic"
	"github.com/hubbub-mq/hubbub/transports/mqtt/wire"
)

func (c *conn) subscribe(f wire.Frame) error {
	packetID, wanted, err := c.decodeFilters(f)
	if err != nil {
		return err
	}
	filters := make([]hub.Filter, len(wanted))
	for i, filter := range wanted {
		if c.bridge {
			filter.NoLocal, filter.RetainAsPublished = !filter.Shared(), true
		}
		filters[i] = hub.Filter(filter)
	}
	c.session.Subscribe(filters, func(granted []hub.Granted, err error) {
		if err != nil && !refused(err) {
			c.end(err)
			return
		}
		reasons, detail := make([]wire.Reason, len(filters)), ""
		for i := range reasons {
			refusal := err
			if refusal == nil {
				reasons[i], refusal = wire.Reason(granted[i].QoS), granted[i].Err
			}
			if refusal != nil {
				reasons[i], detail = reasonIn(wire.SUBACK, refusal), refusal.Error()
				c.warn("refused an MQTT subscription", refusal)
			} else if strings.HasPrefix(filters[i].Filter, sysRoot) {
				c.server.sys.reportSoon()
			}
		}
		c.answerFilters(wire.SUBACK, packetID, reasons, detail)
	})
	return nil
}

func (c *conn) unsubscribe(f wire.Frame) error {
	packetID, unwanted, err := c.decodeFilters(f)
	if err != nil {
		return err
	}
	filters := make([]string, len(unwanted))
	for i, filter := range unwanted {
		filters[i] = filter.Filter
	}
	c.session.Unsubscribe(filters, func(existed []bool, err error) {
		if err != nil {
			c.end(err)
			return
		}
		reasons := make([]wire.Reason, len(existed))
		for i := range reasons {
			if !existed[i] {
				reasons[i] = wire.NoSubscriptionExisted
			}
		}
		c.answerFilters(wire.UNSUBACK, packetID, reasons, "")
	})
	return nil
}

// decodeFilters treats a filter that is not one as a violation of the protocol
// before version 5, which has a reason code for it.
func (c *conn) decodeFilters(f wire.Frame) (packetID uint16, filters []wire.Filter, err error) {
	packetID, filters, err = wire.DecodeFilters(c.dialect.Version, f)
	for i := 0; i < len(filters) && err == nil && c.dialect.Version != wire.V5; i++ {
		err = topic.CheckFilter(filters[i].Filter)
	}
	return packetID, filters, err
}

func (c *conn) answerFilters(t wire.Type, packetID uint16, reasons []wire.Reason, detail string) {
	c.answer(func(dst []byte) []byte { return c.dialect.AppendFilterAck(dst, t, packetID, reasons, detail) })
}
