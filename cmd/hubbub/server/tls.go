package server

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// tlsRecheck is how stale a handshake's view of the certificate files may be.
const tlsRecheck = time.Second

// certificates follows the TLS files as they are renewed. While they are
// unreadable or half replaced, it serves the last good ones.
type certificates struct {
	config  *Config
	current atomic.Pointer[tls.Config]

	recheck   rate.Sometimes
	complaint string // the last one logged; guarded by recheck
}

func newCertificates(config *Config) (*certificates, error) {
	loaded, mistake := config.loadTLS()
	if mistake != nil {
		return nil, Mistakes{*mistake}
	}
	c := &certificates{config: config, recheck: rate.Sometimes{Interval: tlsRecheck}}
	c.current.Store(loaded)
	return c, nil
}

// offering returns the configuration of a listener that speaks the given protocols.
func (c *certificates) offering(protocols ...string) *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		c.recheck.Do(c.reload)
		config := c.current.Load().Clone()
		config.NextProtos = protocols
		return config, nil
	}}
}

func (c *certificates) reload() {
	loaded, mistake := c.config.loadTLS()
	if mistake != nil {
		if mistake.Error() != c.complaint {
			c.complaint = mistake.Error()
			c.config.Logger.Warn("keeping the certificate in use", "error", c.complaint)
		}
		return
	}
	c.complaint = ""
	leaf := loaded.Certificates[0].Leaf
	if before := c.current.Swap(loaded); !slices.Equal(before.Certificates[0].Leaf.Raw, leaf.Raw) {
		c.config.Logger.Info("using a new certificate", "expires", leaf.NotAfter)
	}
}

func (c *Config) loadTLS() (*tls.Config, *Mistake) {
	pair, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
	if err != nil {
		return nil, &Mistake{Setting: "tls-cert", Err: fmt.Errorf("cannot use it with tls-key: %w", err)}
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}}
	if c.TLSClientCA == "" {
		return config, nil
	}
	// Not required, since other clients of the same port bring tokens.
	config.ClientAuth, config.ClientCAs = tls.VerifyClientCertIfGiven, x509.NewCertPool()
	pem, err := os.ReadFile(c.TLSClientCA)
	if err == nil && !config.ClientCAs.AppendCertsFromPEM(pem) {
		err = fmt.Errorf("%s holds no certificate in PEM", c.TLSClientCA)
	}
	if err != nil {
		return nil, &Mistake{Setting: "tls-client-ca", Err: err}
	}
	return config, nil
}
