//go:build linux

package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hubbub-mq/hubbub/cmd/hubbub-bench/load"
)

// A broker is a program and its settings. hubbub keeps its defaults. A peer gets whatever lets it do the
// work fastest without dropping messages. Each listens on loopback alone and calls nobody.
type broker struct {
	program, install string
	configure        func(l *launch, program string) (command []string)
}

const installNATS = "go install github.com/nats-io/nats-server/v2@v2.15.3"

var brokers = map[string]broker{
	load.Hubbub:     {"", "make build", hubbub},
	load.Mosquitto:  {"mosquitto", "apt install mosquitto, or conda install -c conda-forge mosquitto", mosquitto},
	load.NATS:       {"nats-server", installNATS, nats(`"2m"`)},
	load.NATSFsync:  {"nats-server", installNATS, nats("always")},
	load.Centrifugo: {"centrifugo", "go install github.com/centrifugal/centrifugo/v6@v6.9.1", centrifugo},
	load.RabbitMQ:   {"rabbitmq-server", "conda install -c conda-forge rabbitmq-server", rabbitMQ},
	load.BareHTTP:   {"", "", bareHTTP},
}

func hubbub(l *launch, program string) []string {
	web := l.freeAddress()
	l.address = l.freeAddress() // MQTT opens last
	l.target.HTTP = "http://" + web
	l.mqttAt(l.address)
	command := append([]string{program, "serve", "--data", "data", "--http", web, "--mqtt", l.address}, l.HubFlags...)
	switch {
	case l.Cluster:
		command = append(command, "--node", fmt.Sprint("n", l.node), "--cluster", l.peers[l.node], "--peers", strings.Join(l.peers, ","))
		l.env = []string{"HUBBUB_CLUSTER_SECRET=" + clusterSecret}
	case l.WebSocket:
		l.mqttAt(web)
	case l.TLS:
		cert, key := l.certificate()
		secure := l.freeAddress()
		l.mqttAt(secure)
		command = append(command, "--mqtts", secure, "--tls-cert", cert, "--tls-key", key)
	case l.Credentials:
		l.target.Token, l.target.JWTSecret = rand.Text()+rand.Text(), rand.Text()+rand.Text()
		l.env = []string{"HUBBUB_ADMIN_TOKEN=" + l.target.Token, "HUBBUB_JWT_SECRET=" + l.target.JWTSecret}
	}
	return command
}

func mosquitto(l *launch, program string) []string {
	l.address = l.freeAddress()
	l.mqttAt(l.address)
	config := `allow_anonymous true
persistence false
log_type error
max_queued_messages 0
max_inflight_messages 1000
`
	if os.Getuid() == 0 {
		config += "user root\n" // or it becomes a user who cannot read its certificate
	}
	if l.WebSocket {
		config += fmt.Sprintf("listener %s 127.0.0.1\n", port(l.freeAddress())) // it wants a plain one too
	}
	config += fmt.Sprintf("listener %s 127.0.0.1\nsocket_domain ipv4\n", port(l.address))
	if l.WebSocket {
		config += "protocol websockets\n"
	} else if l.TLS {
		cert, key := l.certificate()
		config += fmt.Sprintf("certfile %s\nkeyfile %s\n", cert, key)
	}
	if far := l.target.Far; far != nil {
		config += fmt.Sprintf("connection far\naddress %s\ntopic %s out 1\nrestart_timeout 1\nnotifications false\n", far.Line.Addr, load.BridgedFilter)
	}
	return []string{program, "-c", l.file("mosquitto.conf", config)}
}

func nats(syncInterval string) func(*launch, string) []string {
	return func(l *launch, program string) []string {
		l.address = l.freeAddress() // clients are let in last
		l.target.Native = "nats://" + l.address
		mqtt, tls, extra := l.freeAddress(), "", ""
		l.mqttAt(mqtt)
		if l.Cluster {
			extra = fmt.Sprintf(`cluster { name: bench, listen: %q, routes: ["nats://%s"] }`, l.peers[l.node], strings.Join(l.peers, `", "nats://`))
		} else if l.WebSocket {
			web := l.freeAddress()
			l.mqttAt(web)
			extra = fmt.Sprintf("websocket { listen: %q, no_tls: true }", web)
		} else if l.TLS {
			cert, key := l.certificate()
			tls = fmt.Sprintf(", tls { cert_file: %q, key_file: %q }", cert, key)
		}
		return []string{program, "-c", l.file("nats.conf", fmt.Sprintf(`server_name: bench%d
listen: %q
max_payload: 2MB
jetstream { store_dir: data, sync_interval: %s, limits { default_max_consumers: -1 } }
mqtt { listen: %q %s }
%s
`, l.node, l.address, syncInterval, mqtt, tls, extra))}
	}
}

func centrifugo(l *launch, program string) []string {
	l.address = l.freeAddress()
	l.target.HTTP = "http://" + l.address
	return []string{program, "-c", l.file("centrifugo.json", fmt.Sprintf(`{
	"usage_stats": {"disabled": true},
	"log": {"level": "error"},
	"http_server": {"address": "127.0.0.1", "port": %s},
	"http_api": {"insecure": true},
	"client": {"insecure": true, "queue_max_size": 67108864},
	"websocket": {"use_write_buffer_pool": true, "write_timeout": "30s", "message_size_limit": 2097152},
	"uni_sse": {"enabled": true},
	"channel": {"without_namespace": {"history_size": 1000, "history_ttl": "300s", "force_recovery": true}}
}`, port(l.address)))}
}

func rabbitMQ(l *launch, program string) []string {
	l.address = l.freeAddress()
	l.target.Native = "amqp://" + l.address
	l.env = []string{
		"PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH"),
		"ERL_EPMD_ADDRESS=127.0.0.1",
		"ERL_EPMD_PORT=" + port(l.freeAddress()),
		"RABBITMQ_NODENAME=bench@localhost",
		"RABBITMQ_DIST_PORT=" + port(l.freeAddress()),
		"ERL_AFLAGS=-kernel inet_dist_use_interface {127,0,0,1}",
		"RABBITMQ_MNESIA_BASE=" + filepath.Join(l.dir, "data"),
		"RABBITMQ_LOG_BASE=" + l.dir,
		"RABBITMQ_CONF_ENV_FILE=" + l.file("rabbitmq-env.conf", ""),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + l.file("plugins", "[]."),
		"RABBITMQ_CONFIG_FILE=" + l.file("rabbitmq.conf", "listeners.tcp.1 = "+l.address+"\n"),
	}
	// Erlang would leave its port mapper behind as a daemon. One that is running already stays in the group.
	return []string{"sh", "-c", `epmd & exec "$0"`, program}
}

func bareHTTP(l *launch, program string) []string {
	l.address = l.freeAddress()
	l.target.HTTP = "http://" + l.address
	return []string{program, "--serve-bare", l.address}
}
