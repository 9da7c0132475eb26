package server

import (
	"log/slog"
	"math"
	"time"

	"github.com/alecthomas/kong"

	"github.com/hubbub-mq/hubbub/durability"
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/store"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/mqtt"
)

// Config is all the settings of a hub. Start from [DefaultConfig].
//
// The tags make each field a flag of `hubbub serve`, and with that an
// environment variable and a key of the configuration file.
type Config struct {
	Data string `default:"./hubbub-data" type:"path" help:"Directory of the store."`

	HTTP        string `group:"Listeners" name:"http" default:"127.0.0.1:8080" help:"Address for HTTP and WebSocket, or off."`
	MQTT        string `group:"Listeners" name:"mqtt" default:"127.0.0.1:1883" help:"Address for MQTT, or off."`
	HTTPS       string `group:"Listeners" name:"https" placeholder:"HOST:PORT" help:"Address for HTTP and WebSocket over TLS."`
	MQTTS       string `group:"Listeners" name:"mqtts" placeholder:"HOST:PORT" help:"Address for MQTT over TLS."`
	TLSCert     string `group:"Listeners" name:"tls-cert" type:"path" placeholder:"FILE" help:"Certificate chain in PEM, read again when it changes."`
	TLSKey      string `group:"Listeners" name:"tls-key" type:"path" placeholder:"FILE" help:"Its private key."`
	TLSClientCA string `group:"Listeners" name:"tls-client-ca" type:"path" placeholder:"FILE" help:"Admit clients whose certificates these authorities signed."`

	AdminToken           string   `group:"Access" placeholder:"TOKEN" help:"Secret that may do everything; 16 characters or more."`
	JWTSecret            string   `group:"Access" name:"jwt-secret" placeholder:"SECRET" help:"Accept JWTs signed with this; 32 bytes or more."`
	JWKSURL              string   `group:"Access" name:"jwks-url" placeholder:"URL" help:"Accept JWTs signed with the keys listed there."`
	JWTIssuer            string   `group:"Access" name:"jwt-issuer" placeholder:"ISS" help:"The iss that JWTs must have."`
	JWTAudience          string   `group:"Access" name:"jwt-audience" placeholder:"AUD" help:"The aud that JWTs must have."`
	AnonymousPublish     []string `group:"Access" placeholder:"FILTER" help:"Where clients with no credential may publish."`
	AnonymousSubscribe   []string `group:"Access" placeholder:"FILTER" help:"What clients with no credential may subscribe to."`
	CertificatePublish   []string `group:"Access" placeholder:"FILTER" help:"Where holders of client certificates may publish."`
	CertificateSubscribe []string `group:"Access" placeholder:"FILTER" help:"What holders of client certificates may subscribe to."`
	DenyPublish          []string `group:"Access" placeholder:"FILTER" help:"Where nobody may publish, not even an admin."`
	DenySubscribe        []string `group:"Access" placeholder:"FILTER" help:"What nobody may receive, not even an admin."`
	AllowOrigins         []string `group:"Access" placeholder:"ORIGIN" help:"The only other sites whose pages may connect, such as https://*.example.com."`
	AllowDestinations    []string `group:"Access" placeholder:"CIDR" help:"Loopback and private addresses that webhooks and bridges may reach outside local mode."`
	StrictChannels       bool     `group:"Access" help:"Refuse topics that no channel declares."`

	MaxStore    Size              `group:"Storage" default:"10GiB" help:"Most disk to use, past which new messages are refused; 0 is no limit."`
	MinFree     Size              `group:"Storage" default:"256MiB" help:"Least disk to leave free."`
	MaxState    Size              `group:"Storage" default:"2GiB" help:"Most memory for what queues, sessions and retained values hold."`
	History     envelope.Duration `group:"Storage" default:"24h" help:"How far back subscribers can resume."`
	HistorySize Size              `group:"Storage" default:"1GiB" help:"Most history to keep."`

	MaxMessage       Size              `group:"Limits" default:"1MiB" help:"Largest message body."`
	MaxConnections   int               `group:"Limits" default:"1000000" help:"Most open connections."`
	MaxStrangers     int               `group:"Limits" default:"16384" help:"Most connections that have yet to authenticate; past it the oldest is closed."`
	MaxSubscriptions int               `group:"Limits" default:"10000" help:"Most subscriptions of one connection."`
	MaxPublishRate   float64           `group:"Limits" placeholder:"N" help:"Most messages per second from one identity; 0 is no limit."`
	MaxFailedLogins  int               `group:"Limits" default:"20" help:"Most wrong guesses per minute from one address."`
	HandshakeTimeout envelope.Duration `group:"Limits" default:"10s" help:"Time for a new connection to say who it is."`

	MQTTMaxKeepAlive   envelope.Duration `group:"MQTT" name:"mqtt-max-keep-alive" placeholder:"DURATION" help:"Longest keep-alive of a version 5 client; 0 is no limit."`
	MQTTReceiveMaximum uint16            `group:"MQTT" name:"mqtt-receive-maximum" default:"1024" help:"Most unacknowledged messages from a client."`
	MQTTMaxInflight    uint16            `group:"MQTT" name:"mqtt-max-inflight" default:"1024" help:"Most unacknowledged messages to a client."`
	MQTTTopicAliases   uint16            `group:"MQTT" name:"mqtt-topic-aliases" default:"64" help:"Topic aliases of a connection, each way."`
	MQTTMaxPacket      Size              `group:"MQTT" name:"mqtt-max-packet" placeholder:"SIZE" help:"Largest packet; by default it fits --max-message."`
	MQTTSysInterval    envelope.Duration `group:"MQTT" name:"mqtt-sys-interval" default:"10s" help:"Time between reports to the SYS topics; 0 is none."`

	Node          string   `group:"Cluster" placeholder:"NAME" help:"This node's name, the same at each start."`
	Cluster       string   `group:"Cluster" placeholder:"HOST:PORT" help:"Where the other nodes reach this one."`
	Peers         []string `group:"Cluster" placeholder:"HOST:PORT" help:"The cluster addresses of all 3 or 5 nodes."`
	ClusterSecret string   `group:"Cluster" placeholder:"SECRET" help:"The same on all nodes; 16 bytes or more."`
	ClusterTLS    string   `group:"Cluster" name:"cluster-tls" type:"path" placeholder:"DIR" help:"Certificates for the links between nodes; needed off loopback."`

	Queues   Declarations `kong:"-"`
	Channels Declarations `kong:"-"`
	Bridges  Declarations `kong:"-"`

	// Logger is [slog.Default] if nil.
	Logger *slog.Logger `kong:"-"`
}

// DefaultConfig returns the settings of a bare `hubbub serve`.
func DefaultConfig() Config {
	var c Config
	if err := kong.ApplyDefaults(&c); err != nil {
		panic(err) // a tag above is wrong
	}
	return c
}

func (c *Config) hub(s store.Store, peers store.Peers) hub.Config {
	config := hub.DefaultConfig()
	config.Store, config.Logger, config.StrictChannels = s, c.Logger, c.StrictChannels
	config.Node, config.Peers = c.Node, peers
	config.History, config.HistoryBytes = time.Duration(c.History), int64(c.HistorySize)
	config.MaxStoreBytes, config.MinFreeBytes, config.MaxStateBytes = int64(c.MaxStore), int64(c.MinFree), int64(c.MaxState)
	config.Limits = hub.Limits{
		BodyBytes: int(c.MaxMessage), Connections: c.MaxConnections,
		Subscriptions: c.MaxSubscriptions, PublishesPerSecond: c.MaxPublishRate,
	}
	return config
}

func (c *Config) access() access.Config {
	config := access.Config{
		AdminToken:   c.AdminToken,
		JWT:          access.JWTConfig{Secret: c.JWTSecret, JWKSURL: c.JWKSURL, Issuer: c.JWTIssuer, Audience: c.JWTAudience},
		Everyone:     access.Grants{DenyPublish: c.DenyPublish, DenySubscribe: c.DenySubscribe},
		FailedLogins: c.MaxFailedLogins,
		Logger:       c.Logger,
	}
	if len(c.AnonymousPublish)+len(c.AnonymousSubscribe) > 0 {
		config.Anonymous = &access.Grants{Publish: c.AnonymousPublish, Subscribe: c.AnonymousSubscribe}
	}
	if c.TLSClientCA != "" {
		config.Certificates = &access.Grants{Publish: c.CertificatePublish, Subscribe: c.CertificateSubscribe}
	}
	return config
}

func (c *Config) mqtt() mqtt.Settings {
	return mqtt.Settings{
		HandshakeTimeout: time.Duration(c.HandshakeTimeout), MaxKeepAlive: time.Duration(c.MQTTMaxKeepAlive),
		ReceiveMaximum: c.MQTTReceiveMaximum, MaxInflight: c.MQTTMaxInflight,
		TopicAliasMaximum: c.MQTTTopicAliases, MaxPacketBytes: int(min(c.MQTTMaxPacket, math.MaxInt)), SysInterval: time.Duration(c.MQTTSysInterval),
	}
}

func (c *Config) store() durability.Config {
	config := durability.Config{Dir: c.Data, Logger: c.Logger}
	if c.Cluster != "" {
		config.Cluster = &durability.Cluster{Node: c.Node, Listen: c.Cluster, Peers: c.Peers, Secret: c.ClusterSecret, TLSDir: c.ClusterTLS}
	}
	return config
}
