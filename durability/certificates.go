package durability

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"time"
)

const (
	authorityFile   = "ca.pem"
	certificateFile = "node.pem"
	keyFile         = "node.key"

	// certificateName stands in for host names, so that a node can move to another address.
	certificateName  = "node.hubbub.internal"
	certificateYears = 20
)

// WriteCertificates makes a new authority, and one certificate from it for all
// the nodes of a cluster. The authority's key is not kept, so nobody can make another.
func WriteCertificates(dir string) error {
	d := directory(dir)
	if d.has(authorityFile) || d.has(certificateFile) || d.has(keyFile) {
		return fmt.Errorf("%s already holds certificates; choose another directory", dir)
	}
	// Edge boxes boot with wrong clocks, so the certificates are valid from long ago.
	from, until := time.Unix(0, 0), time.Now().AddDate(certificateYears, 0, 0)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "hubbub cluster " + rand.Text()}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	node := &x509.Certificate{
		Subject: pkix.Name{CommonName: certificateName}, DNSNames: []string{certificateName}, NotBefore: from, NotAfter: until,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	authorityPublic, authorityKey, err1 := ed25519.GenerateKey(nil)
	nodePublic, nodeKey, err2 := ed25519.GenerateKey(nil)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	authorityDER, err1 := x509.CreateCertificate(rand.Reader, authority, authority, authorityPublic, authorityKey)
	nodeDER, err2 := x509.CreateCertificate(rand.Reader, node, authority, nodePublic, authorityKey)
	keyDER, err3 := x509.MarshalPKCS8PrivateKey(nodeKey)
	if err := errors.Join(err1, err2, err3, os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	return errors.Join(
		d.writeFile(authorityFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authorityDER})),
		d.writeFile(certificateFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: nodeDER})),
		d.writeFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
	)
}

// loadCertificates returns the TLS settings for both ends of a route.
func loadCertificates(dir string) (*tls.Config, error) {
	d := directory(dir)
	certificate, err1 := tls.LoadX509KeyPair(d.path(certificateFile), d.path(keyFile))
	authority, err2 := os.ReadFile(d.path(authorityFile))
	trusted := x509.NewCertPool()
	if err2 == nil && !trusted.AppendCertsFromPEM(authority) {
		err2 = errors.New(authorityFile + " holds no certificate")
	}
	if err := errors.Join(err1, err2); err != nil {
		return nil, fmt.Errorf("--cluster-tls must name a directory made by `hubbub cluster certs`: %w", err)
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{certificate}, ServerName: certificateName,
		RootCAs: trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
	}, nil
}
