//go:build linux

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// certificate writes a self-signed certificate for loopback and its key, and has the load trust it.
func (l *launch) certificate() (certPath, keyPath string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if l.note(err); err != nil {
		return "", ""
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "hubbub-bench"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter:    time.Now().Add(24 * time.Hour),
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	l.note(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	l.note(err)
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	l.target.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
	l.target.TLS.RootCAs.AppendCertsFromPEM(cert)
	return l.file("cert.pem", string(cert)), l.file("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})))
}
