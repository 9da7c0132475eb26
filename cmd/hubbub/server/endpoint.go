package server

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/access"
)

// An endpoint is an address to listen on. Its scheme is also the name of its setting.
type endpoint struct{ scheme, address string }

// endpoints lists MQTT last: devices reconnect the moment that its port opens.
func (c *Config) endpoints() []endpoint {
	all := []endpoint{{"http", c.HTTP}, {"https", c.HTTPS}, {"mqtts", c.MQTTS}, {"mqtt", c.MQTT}}
	return slices.DeleteFunc(all, func(e endpoint) bool { return e.address == "" || e.address == "off" })
}

// NeedsStoredKey reports whether c listens beyond loopback and names no
// credential, so that it will start only on a store that holds a key.
func (c *Config) NeedsStoredKey() bool {
	return c.access().Local() && slices.ContainsFunc(c.endpoints(), endpoint.exposed)
}

func (e endpoint) secure() bool { return strings.HasSuffix(e.scheme, "s") }

func (e endpoint) exposed() bool {
	host, _, _ := net.SplitHostPort(e.address)
	return !access.Loopback(host)
}

func (e endpoint) check() error {
	_, port, err := net.SplitHostPort(e.address)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return fmt.Errorf("%q is not an address; write 127.0.0.1:PORT for this machine, :PORT for every interface, or off", e.address)
	}
	return nil
}

func (s *Server) checkExposure() error {
	var ms Mistakes
	for _, e := range s.config.endpoints() {
		ms.unless(!e.exposed() || !s.auth.LocalMode(), e.scheme, fmt.Sprintf(
			"%s is open to other machines, and with no credential they could do anything; "+
				"set HUBBUB_ADMIN_TOKEN or --admin-token to a secret that you keep (`openssl rand -hex 32` makes one), or listen on 127.0.0.1", e.address))
	}
	return ms.orNil()
}
