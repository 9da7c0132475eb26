package main_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub/code"
)

// An authority signs certificates, and keeps each as NAME.pem, key included.
type authority struct {
	t    *testing.T
	dir  string
	root tls.Certificate
}

func newAuthority(t *testing.T) *authority {
	a := &authority{t: t, dir: t.TempDir()}
	a.root = a.issue("ca")
	a.issue("hub")
	return a
}

func (a *authority) path(name string) string { return filepath.Join(a.dir, name+".pem") }

func (a *authority) issue(name string) tls.Certificate {
	a.t.Helper()
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: a.root.Leaf == nil, BasicConstraintsValid: true,
	}
	parent, signer := a.root.Leaf, a.root.PrivateKey
	if template.IsCA {
		parent, signer = template, key
	}
	der, signErr := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	private, encodeErr := x509.MarshalPKCS8PrivateKey(key)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	pair, pairErr := tls.X509KeyPair(both, both)
	if err := errors.Join(keyErr, signErr, encodeErr, pairErr, os.WriteFile(a.path(name), both, 0o600)); err != nil {
		a.t.Fatal(err)
	}
	return pair
}

func (a *authority) serverFlags() []string {
	return []string{"--https", "127.0.0.1:0", "--mqtts", "127.0.0.1:0", "--tls-cert", a.path("hub"), "--tls-key", a.path("hub")}
}

// client trusts the authority, and presents a certificate whether or not the hub asks for its issuer.
func (a *authority) client(h *hubbubtest.Hub, token string, own tls.Certificate) hubbubtest.Client {
	c := h.As(token)
	c.URL, c.MQTTAddr = h.TLSURL, h.MQTTSAddr
	c.TLS = &tls.Config{
		ServerName: "127.0.0.1", RootCAs: x509.NewCertPool(),
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &own, nil },
	}
	c.TLS.RootCAs.AddCert(a.root.Leaf)
	return c
}

func TestEveryProtocolWorksOverTLSByTokenOrCertificate(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t)
	h := hubbubtest.Start(t, append(ca.serverFlags(), "--admin-token", testAdminToken, "--tls-client-ca", ca.path("ca"),
		"--certificate-publish", "device/{sub}/#", "--certificate-subscribe", "device/{sub}/#")...)
	admin := ca.client(h, testAdminToken, tls.Certificate{})
	pump := ca.client(h, "", ca.issue("pump"))
	impostor := ca.client(h, "", newAuthority(t).issue("pump"))
	nobody := ca.client(h, "", tls.Certificate{})

	var connected []*hubbubtest.Peer
	for _, protocol := range hubbubtest.Protocols {
		topic := "device/pump/" + string(protocol)
		watcher, device := admin.Connect(protocol, topic), pump.Connect(protocol, topic)
		device.Send(topic, "on")
		watcher.Want(topic, "on")
		device.Want(topic, "on")
		connected = append(connected, device)

		if err := device.Subscribe("device/valve/#"); !errors.Is(err, code.Forbidden) {
			t.Errorf("%s: another device's topics: %v", protocol, err)
		}
		if err := trySubscribing(nobody, protocol, topic); !errors.Is(err, code.Unauthorized) {
			t.Errorf("%s: no certificate: %v", protocol, err)
		}
		if trySubscribing(impostor, protocol, topic) == nil {
			t.Errorf("%s: another authority's certificate was accepted", protocol)
		}
	}

	admin.Must("PUT", "/v1/keys/pump", `{"certificate": true}`, nil)
	for _, device := range connected {
		device.WantEnded()
	}
	if err := pump.Try("POST", "/v1/topics/device/pump/a", ""); !errors.Is(err, code.Forbidden) {
		t.Errorf("after its rights were taken away: %v", err)
	}
}

func TestRenewedCertificateIsServedWithoutARestart(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t)
	h := hubbubtest.Start(t, ca.serverFlags()...)
	client := ca.client(h, "", tls.Certificate{})
	device := client.Connect(hubbubtest.MQTT5, "a")
	served := func(address string) *x509.Certificate {
		conn, err := tls.Dial("tcp", address, client.TLS)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0]
	}

	first := served(h.MQTTSAddr)
	if err := os.WriteFile(ca.path("hub"), []byte("-----BEGIN CERT"), 0o600); err != nil {
		t.Fatal(err)
	}
	hubbubtest.Eventually(t, "the hub keeps its certificate while the file is half written", func() bool {
		return served(h.MQTTSAddr).Equal(first) && strings.Contains(h.Log(), "keeping the certificate")
	})

	renewed := ca.issue("hub").Leaf
	hubbubtest.Eventually(t, "both ports serve the new certificate", func() bool {
		return served(h.MQTTSAddr).Equal(renewed) && served(strings.TrimPrefix(h.TLSURL, "https://")).Equal(renewed)
	})
	device.Send("a", "still here")
	device.Want("a", "still here")
}
