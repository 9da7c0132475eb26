package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/client"
)

// remote is the flags of every subcommand that talks to a running hub.
type remote struct {
	URL      string          `group:"Connection" env:"HUBBUB_URL" default:"http://127.0.0.1:8080" help:"The hub's HTTP address."`
	Token    string          `group:"Connection" env:"HUBBUB_TOKEN" help:"A key, a JWT or the admin token. A hub in local mode needs none."`
	CA       string          `group:"Connection" env:"HUBBUB_CA" name:"ca" placeholder:"FILE" help:"Trust the authorities in this PEM file instead of the system's."`
	Cert     string          `group:"Connection" env:"HUBBUB_CERT" placeholder:"FILE" help:"Present this PEM certificate."`
	CertKey  string          `group:"Connection" env:"HUBBUB_CERT_KEY" placeholder:"FILE" help:"Its private key, if that is not in the same file."`
	RetryFor client.Duration `group:"Connection" env:"HUBBUB_RETRY_FOR" default:"1m" help:"How long to keep trying if the hub goes away meanwhile."`

	output `embed:""`
}

// with runs use with a client of the hub, and explains what goes wrong.
func (r *remote) with(use func(*client.Client) error) error {
	tlsConfig, err := r.tls()
	if err != nil {
		return err
	}
	c, err := client.New(client.Config{
		URL: r.URL, Token: strings.TrimSpace(r.Token), TLS: tlsConfig,
		RetryFor: max(time.Duration(r.RetryFor), time.Nanosecond), // zero would be the client's default
		FailFast: true,
		Logger:   slog.New(slog.NewTextHandler(os.Stderr, nil)),
	})
	if err != nil {
		return err
	}
	defer c.Close()
	if err := use(c); err != nil {
		return explained{err, r.advice(err)}
	}
	return nil
}

// call makes one request, as [client.Client.Do] does.
func (r *remote) call(ctx context.Context, method, path string, in, out any) error {
	return r.with(func(c *client.Client) error { return c.Do(ctx, method, path, in, out) })
}

func (r *remote) get(ctx context.Context, path string, out any) error {
	return r.call(ctx, http.MethodGet, path, nil, out)
}

// act makes a call that has neither body nor answer, and reports it as done.
func (r *remote) act(ctx context.Context, method, path, done string) error {
	if err := r.call(ctx, method, path, nil, nil); err != nil {
		return err
	}
	return r.report(struct{}{}, "%s", done)
}

func (r *remote) tls() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if r.CA != "" {
		pem, err := os.ReadFile(r.CA)
		if err != nil {
			return nil, fmt.Errorf("--ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--ca: %s holds no certificate; give a PEM file, which has a line BEGIN CERTIFICATE", r.CA)
		}
	}
	if r.Cert != "" || r.CertKey != "" {
		pair, err := tls.LoadX509KeyPair(r.Cert, cmp.Or(r.CertKey, r.Cert))
		if err != nil {
			return nil, fmt.Errorf("--cert and --cert-key must name a certificate and its key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// advice returns the next step on the command line after err, if there is a clear one.
func (r *remote) advice(err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unreachable := errors.AsType[*net.OpError](err)
	switch failure := code.Of(err); {
	case untrusted:
		return "If the hub's certificate is from an authority of your own, give that with --ca."
	case unreachable && failure == code.Unavailable:
		return "Start one with `hubbub serve`, or say where yours is with --url or HUBBUB_URL."
	case failure == code.Unavailable && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)):
		return "Check that --url is the hub's HTTP address, and not its MQTT one."
	case failure == code.Unauthorized && r.Token == "":
		return "Give a credential with --token or HUBBUB_TOKEN."
	case failure == code.UnknownQueue:
		return "`hubbub queue list` shows the queues, and `hubbub queue create` makes one."
	}
	return ""
}

// explained is an error made fit for a terminal: the hub's words may quote a stranger's.
type explained struct {
	error
	advice string
}

func (e explained) Error() string { return strings.TrimSpace(safe(e.error.Error()) + "\n" + e.advice) }
func (e explained) Unwrap() error { return e.error }
