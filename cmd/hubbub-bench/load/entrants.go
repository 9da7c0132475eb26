package load

func besideMosquitto(run job) []Entrant {
	return []Entrant{{Hubbub, "MQTT", run}, {Mosquitto, "MQTT", run}}
}

// overMQTT enters every broker that speaks MQTT.
func overMQTT(run job) []Entrant { return append(besideMosquitto(run), Entrant{NATS, "MQTT", run}) }

// atQoS0 also enters NATS's own protocol, which promises as little.
func atQoS0(m measure, s shape) []Entrant {
	return append(overMQTT(m(qos0, s)), Entrant{NATS, "core", m(natsCore, s)})
}

func forBrowsers(label string, run func(dialect) job) []Entrant {
	return []Entrant{{Hubbub, label, run(hubbubJSON)}, {Centrifugo, label, run(centrifugoJSON)}}
}

func overWebSocket(m measure, s shape) []Entrant {
	return forBrowsers("WebSocket", func(d dialect) job { return m(d.protocol(), s) })
}

// growth holds a hub with n of something against one with a tenth as many.
func growth(name, about string, n int, run func(t *trial, n int) error) Row {
	with := func(n int) job { return func(t *trial) error { return run(t, t.scaled(n)) } }
	return Row{
		Name: name, About: about + ", against a tenth of that", Setup: Setup{Private: true},
		Entrants: []Entrant{{Hubbub, "all", with(n)}, {Hubbub, "a tenth", with(n / 10)}},
	}
}
