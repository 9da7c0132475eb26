package mqtttest

func (c *Client) nextID() uint16 {
	c.lastID = c.lastID%1000 + 1
	return 1000 + c.lastID // clear of those that tests choose
}

// Request sends a SUBSCRIBE or an UNSUBSCRIBE with this payload, and returns the reasons in its answer.
func (c *Client) Request(first byte, p Properties, payload ...any) []byte {
	c.t.Helper()
	id := c.nextID()
	c.Send(Packet(first, id, c.Version.properties(p), Fields(payload...)))
	d := c.answer(first&0xF0+0x10, id)
	if c.Version == 5 {
		d.properties()
	}
	return *d
}

// Subscribe expects to be granted the QoS in options.
func (c *Client) Subscribe(filter string, options byte) *Client {
	c.t.Helper()
	if got := c.Request(SUBSCRIBE, nil, filter, options); string(got) != string(options&3) {
		c.t.Fatalf("subscribing to %q gave % X", filter, got)
	}
	return c
}

// Try sends m through all the steps of its QoS, and returns the reason in the first answer.
func (c *Client) Try(m Message) (reason byte) {
	c.t.Helper()
	m.ID = c.nextID()
	c.Send(m.Packet(c.Version))
	switch m.QoS {
	case 1:
		reason = c.WantAck(PUBACK, m.ID)
	case 2:
		if reason = c.WantAck(PUBREC, m.ID); reason < 0x80 {
			c.Send(Packet(PUBREL, m.ID))
			c.WantAck(PUBCOMP, m.ID)
		}
	}
	return reason
}

// Publish is Try, and expects no refusal.
func (c *Client) Publish(m Message) {
	c.t.Helper()
	if reason := c.Try(m); reason >= 0x80 {
		c.t.Fatalf("publishing to %q gave 0x%02X", m.Topic, reason)
	}
}

// Receive returns the next PUBLISH, and does not acknowledge it.
func (c *Client) Receive() Message {
	c.t.Helper()
	packet := c.await(isPublish)
	flags, d := packet[0], c.body(packet[0], packet)
	m := Message{Topic: d.text(), QoS: flags >> 1 & 3, Retain: flags&1 != 0, Duplicate: flags&8 != 0}
	if m.QoS > 0 {
		m.ID = d.uint16()
	}
	if c.Version == 5 {
		m.Properties = d.properties()
	}
	m.Body = string(*d)
	return m
}

// WantBody is Receive, and expects this body.
func (c *Client) WantBody(body string) Message {
	c.t.Helper()
	m := c.Receive()
	if m.Body != body {
		c.t.Fatalf("got %.100q on %q, want %.100q", m.Body, m.Topic, body)
	}
	return m
}

// Acknowledge takes m through the remaining steps of its QoS, and returns it.
func (c *Client) Acknowledge(m Message) Message {
	c.t.Helper()
	switch m.QoS {
	case 1:
		c.Send(Packet(PUBACK, m.ID))
	case 2:
		c.Send(Packet(PUBREC, m.ID))
		c.WantAck(PUBREL, m.ID)
		c.Send(Packet(PUBCOMP, m.ID))
	}
	return m
}

// Take expects these bodies next, and acknowledges each.
func (c *Client) Take(bodies ...string) {
	c.t.Helper()
	for _, body := range bodies {
		c.Acknowledge(c.WantBody(body))
	}
}
