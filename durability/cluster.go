package durability

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const minSecretBytes = 16

var nodeName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// Cluster makes a store one node of three or five.
type Cluster struct {
	Node   string   // unique, and the same at each start
	Listen string   // the HOST:PORT on which the other nodes reach this one
	Peers  []string // the HOST:PORT of every node, this one included; the same on all
	Secret string   // the same on all
	TLSDir string   // as written by [WriteCertificates]; needed off loopback
}

// node returns the node's name, which is empty for a single node.
func (c *Cluster) node() string {
	if c == nil {
		return ""
	}
	return c.Node
}

func checkNodeName(name string) error {
	if !nodeName.MatchString(name) {
		return fmt.Errorf("the node name %q must be 1 to 64 letters, digits, - and _", name)
	}
	return nil
}

// checkMembers holds a list with an entry for each node to a size that can lose one.
func checkMembers(flag string, members []string) error {
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(members)))); distinct != len(members) || distinct != 3 && distinct != 5 {
		return fmt.Errorf("%s must list 3 or 5 different nodes, which is all of the cluster; it lists %q", flag, members)
	}
	return nil
}

// Check returns the first mistake in the settings. It writes and dials nothing.
func (c *Cluster) Check() error {
	if c == nil {
		return nil
	}
	if err := errors.Join(checkNodeName(c.Node), checkMembers("--peers", c.Peers)); err != nil {
		return err
	}
	for _, address := range append([]string{c.Listen}, c.Peers...) {
		host, _, err := splitAddress(address)
		if err != nil {
			return err
		}
		if ip, _ := netip.ParseAddr(host); c.TLSDir == "" && host != "localhost" && !ip.IsLoopback() {
			return fmt.Errorf("%s is not on loopback, so the nodes need mutual TLS: run `hubbub cluster certs`, and give each node the result with --cluster-tls", address)
		}
	}
	if len(c.Secret) < minSecretBytes {
		return fmt.Errorf("--cluster-secret must be at least %d bytes, and the same on all nodes; `openssl rand -hex 16` makes one", minSecretBytes)
	}
	if c.TLSDir == "" {
		return nil
	}
	_, err := loadCertificates(c.TLSDir)
	return err
}

func splitAddress(address string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(digits, 10, 16)
	if err != nil || portErr != nil || number == 0 {
		return "", 0, fmt.Errorf("the cluster address %q must be HOST:PORT", address)
	}
	return host, int(number), nil
}

// configure turns the options of a single node into those of this one.
func (c *Cluster) configure(options *server.Options) (err error) {
	// Routes never form under DontListen. The port is of no use to anyone,
	// since the only user may connect only from within the process.
	options.DontListen, options.Host, options.Port = false, "127.0.0.1", server.RANDOM_PORT
	options.ServerName = c.Node

	// Hashed, any secret is safe in a URL and is not mistaken for a bcrypt hash.
	secret := sha256.Sum256([]byte(c.Secret))
	routes := server.ClusterOpts{
		Name: "hubbub", Username: "node", Password: hex.EncodeToString(secret[:]),
		AuthTimeout: 10, TLSTimeout: 10, NoAdvertise: true,
		PingInterval: 2 * time.Second, MaxPingsOut: 4,
	}
	if routes.Host, routes.Port, err = splitAddress(c.Listen); err != nil {
		return err
	}
	if c.TLSDir != "" {
		if routes.TLSConfig, err = loadCertificates(c.TLSDir); err != nil {
			return err
		}
	}
	options.Cluster = routes
	for _, peer := range c.Peers {
		options.Routes = append(options.Routes, &url.URL{Scheme: "nats-route", User: url.UserPassword(routes.Username, routes.Password), Host: peer})
	}
	return nil
}
