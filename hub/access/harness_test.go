package access_test

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
)

const (
	adminToken = "an-admin-token-for-tests"
	jwtSecret  = "a secret of thirty-two bytes, or more"
)

// keyring stands in for the hub's records, and for an admin's connection.
type keyring map[string][]byte

func (k keyring) Record(_, name string) ([]byte, bool) { v, found := k[name]; return v, found }
func (k keyring) RecordNames(string) []string          { return slices.Sorted(maps.Keys(k)) }
func (k keyring) Identity() *access.Identity           { return access.Local() }

func (k keyring) PutRecord(_ context.Context, _, name string, value []byte) error {
	k[name] = value
	return nil
}

func (k keyring) DeleteRecord(_ context.Context, _, name string) error {
	delete(k, name)
	return nil
}

type door struct {
	*access.Authenticator
	t     *testing.T
	keys  keyring
	audit *strings.Builder
}

func newDoor(t *testing.T, config access.Config) *door {
	t.Helper()
	d := &door{t: t, keys: keyring{}, audit: &strings.Builder{}}
	config.Logger = slog.New(slog.NewTextHandler(d.audit, nil))
	var err error
	if d.Authenticator, err = access.NewAuthenticator(t.Context(), config, d.keys); err != nil {
		t.Fatal(err)
	}
	return d
}

func (d *door) put(name string, s access.KeySettings) (secret string) {
	d.t.Helper()
	info, _, err := d.PutKey(d.t.Context(), d.keys, name, s)
	if err != nil {
		d.t.Fatal(err)
	}
	return info.Secret
}

func (d *door) admits(c access.Credentials, name string) *access.Identity {
	d.t.Helper()
	id, err := d.Authenticate(d.t.Context(), c)
	if err != nil || id.Name != name {
		d.t.Fatalf("got %+v, %v; want to be let in as %q", id, err, name)
	}
	return id
}

func (d *door) refuses(c access.Credentials, want code.Code, detail string) {
	d.t.Helper()
	_, err := d.Authenticate(d.t.Context(), c)
	wantError(d.t, err, want, detail)
}

func wantError(t *testing.T, err error, want code.Code, detail string) {
	t.Helper()
	if !errors.Is(err, want) || !strings.Contains(err.Error(), detail) {
		t.Errorf("got %v (%s), want %s with %q", err, code.Of(err), want, detail)
	}
}

func token(secret string) access.Credentials { return access.Credentials{Token: secret} }

func publishing(filters ...string) access.Grants { return access.Grants{Publish: filters} }
