package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"strings"

	"github.com/hubbub-mq/hubbub/durability/memory"
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/egress"
	"github.com/hubbub-mq/hubbub/transports/mqtt"
)

// Check returns all of c's [Mistakes]. It touches neither the store nor the network.
func (c *Config) Check(ctx context.Context) error {
	var ms Mistakes
	ms.unless(c.Data != "", "data", "name a directory for the store")
	c.checkListeners(&ms)
	c.checkAccess(&ms)
	c.checkLimits(&ms)
	c.checkMQTT(&ms)
	c.checkCluster(&ms)
	if len(c.Queues)+len(c.Channels)+len(c.Bridges) > 0 {
		refused, err := c.rehearse(ctx)
		if err != nil {
			return err
		}
		ms = append(ms, refused...)
	}
	return ms.orNil()
}

func (c *Config) checkListeners(ms *Mistakes) {
	secured := false
	for _, e := range c.endpoints() {
		ms.add(e.scheme, e.check())
		ms.unless(!e.secure() || c.TLSCert != "", e.scheme, "it needs a certificate; set tls-cert and tls-key")
		secured = secured || e.secure()
	}
	ms.unless(secured || c.TLSCert == "", "tls-cert", "no listener uses it; set https or mqtts to an address, such as :8443 or :8883")
	ms.unless(c.TLSCert == "" || c.TLSKey != "", "tls-cert", "it needs tls-key too")
	ms.unless(c.TLSKey == "" || c.TLSCert != "", "tls-key", "it needs tls-cert too")
	ms.unless(c.TLSClientCA == "" || c.TLSCert != "", "tls-client-ca", "it needs tls-cert and tls-key too")
	if c.TLSCert != "" && c.TLSKey != "" {
		if _, mistake := c.loadTLS(); mistake != nil {
			*ms = append(*ms, *mistake)
		}
	}
}

func (c *Config) checkAccess(ms *Mistakes) {
	each := func(setting string, check func(string) error, values ...string) {
		for _, value := range values {
			ms.add(setting, check(value))
		}
	}
	ifSet := func(setting string, check func(string) error, value string) {
		if value != "" {
			each(setting, check, value)
		}
	}
	ifSet("admin-token", access.CheckAdminToken, c.AdminToken)
	ifSet("jwt-secret", access.CheckJWTSecret, c.JWTSecret)
	ifSet("jwks-url", func(string) error { return c.access().JWT.CheckJWKS() }, c.JWKSURL)
	const unsigned = "it needs jwt-secret or jwks-url, to check signatures"
	ms.unless(c.JWTIssuer == "" || c.JWTSecret+c.JWKSURL != "", "jwt-issuer", unsigned)
	ms.unless(c.JWTAudience == "" || c.JWTSecret+c.JWKSURL != "", "jwt-audience", unsigned)

	each("anonymous-publish", access.CheckGrant, c.AnonymousPublish...)
	each("anonymous-subscribe", access.CheckGrant, c.AnonymousSubscribe...)
	each("certificate-publish", access.CheckGrant, c.CertificatePublish...)
	each("certificate-subscribe", access.CheckGrant, c.CertificateSubscribe...)
	each("deny-publish", access.CheckGrant, c.DenyPublish...)
	each("deny-subscribe", access.CheckGrant, c.DenySubscribe...)
	const unverified = "it needs tls-client-ca, to check certificates"
	ms.unless(len(c.CertificatePublish) == 0 || c.TLSClientCA != "", "certificate-publish", unverified)
	ms.unless(len(c.CertificateSubscribe) == 0 || c.TLSClientCA != "", "certificate-subscribe", unverified)

	each("allow-origins", checkOrigin, c.AllowOrigins...)
	_, err := egress.ParseAllowed(c.AllowDestinations)
	ms.add("allow-destinations", err)
}

func checkOrigin(origin string) error {
	u, err := url.Parse(strings.Replace(origin, "*", "0", 1))
	if origin != "*" && (err != nil || u.Host == "" || u.Path != "") {
		return fmt.Errorf("%q is not an origin such as https://app.example.com, with no slash at the end", origin)
	}
	return nil
}

func (c *Config) checkLimits(ms *Mistakes) {
	const positive = "it must be more than 0"
	ms.unless(c.MaxStore == 0 || c.MaxStore >= hub.MinStoreBytes, "max-store", "it must be 0, for no limit, or at least "+Size(hub.MinStoreBytes).String())
	ms.unless(c.MaxState > 0, "max-state", positive)
	ms.unless(c.MaxMessage > 0 && c.MaxMessage <= message.MaxBatchBytes, "max-message", "it must be more than 0 and at most "+Size(message.MaxBatchBytes).String())
	ms.unless(c.MaxConnections > 0, "max-connections", positive)
	ms.unless(c.MaxStrangers > 0, "max-strangers", positive)
	ms.unless(c.MaxSubscriptions > 0, "max-subscriptions", positive)
	ms.unless(c.MaxPublishRate >= 0, "max-publish-rate", "it must be 0, for no limit, or more")
	ms.unless(c.MaxFailedLogins > 0, "max-failed-logins", positive)
	ms.unless(c.HandshakeTimeout > 0, "handshake-timeout", positive)
}

// checkMQTT tries each setting among the defaults, to know which one the adapter refuses.
func (c *Config) checkMQTT(ms *Mistakes) {
	given := c.mqtt()
	try := func(setting string, change func(*mqtt.Settings)) {
		settings := mqtt.DefaultSettings()
		change(&settings)
		ms.add(setting, settings.Check())
	}
	try("mqtt-max-keep-alive", func(s *mqtt.Settings) { s.MaxKeepAlive = given.MaxKeepAlive })
	try("mqtt-receive-maximum", func(s *mqtt.Settings) { s.ReceiveMaximum = given.ReceiveMaximum })
	try("mqtt-max-inflight", func(s *mqtt.Settings) { s.MaxInflight = given.MaxInflight })
	try("mqtt-max-packet", func(s *mqtt.Settings) { s.MaxPacketBytes = given.MaxPacketBytes })
	try("mqtt-sys-interval", func(s *mqtt.Settings) { s.SysInterval = given.SysInterval })
}

func (c *Config) checkCluster(ms *Mistakes) {
	const alone = "it has no effect on a single hub; set cluster to this node's address"
	ms.unless(c.Cluster != "" || c.Node == "", "node", alone)
	ms.unless(c.Cluster != "" || len(c.Peers) == 0, "peers", alone)
	ms.unless(c.Cluster != "" || c.ClusterSecret == "", "cluster-secret", alone)
	ms.unless(c.Cluster != "" || c.ClusterTLS == "", "cluster-tls", alone)
	ms.add("cluster", c.store().Cluster.Check())
}

// rehearse makes the declarations on a hub in memory that delivers nothing. Its
// other settings are left alone, so that their mistakes do not hide these.
func (c *Config) rehearse(ctx context.Context) (refused Mistakes, err error) {
	trial := DefaultConfig()
	trial.Queues, trial.Channels, trial.Bridges = c.Queues, c.Channels, c.Bridges
	trial.Logger = slog.New(slog.DiscardHandler)
	if _, err := egress.ParseAllowed(c.AllowDestinations); err == nil {
		trial.AllowDestinations = c.AllowDestinations
	}
	if !c.access().Local() {
		trial.AnonymousPublish = []string{"#"} // leaves local mode, which decides where webhooks may go
	}
	s := newServer(trial)
	defer func() { err = cmp.Or(err, s.Close()) }()
	if err := s.assemble(ctx, memory.New(), nil); err != nil {
		return nil, err
	}
	return s.declare(ctx), nil
}
