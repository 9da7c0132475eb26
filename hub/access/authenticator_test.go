package access_test

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
)

func TestAdminTokenWorksAsBearerOrPassword(t *testing.T) {
	d := newDoor(t, access.Config{AdminToken: adminToken})
	if !d.admits(token(adminToken), "admin").Admin || !d.admits(access.Credentials{Username: "x", Password: adminToken}, "admin").Admin {
		t.Error("not an admin")
	}
	d.refuses(access.Credentials{Username: "admin"}, code.Unauthorized, "needs a credential")
	d.refuses(access.Credentials{Username: "misplaced-secret", Password: adminToken + "x", RemoteAddr: "127.0.0.1:9"}, code.Unauthorized, "wrong")
	log := d.audit.String()
	if !strings.Contains(log, `action="login refused" method=token address=127.0.0.1:9`) || strings.Contains(log, adminToken) || strings.Contains(log, "misplaced") {
		t.Errorf("want an audit line with no secret, got:\n%s", log)
	}
}

func TestUnsafeConfigurationIsRefused(t *testing.T) {
	for want, config := range map[string]access.Config{
		"at least 16":      {AdminToken: "short"},
		"holds a space":    {AdminToken: adminToken + "\n"},
		"at least 32":      {JWT: access.JWTConfig{Secret: adminToken}},
		"needs jwt-issuer": {JWT: access.JWTConfig{JWKSURL: "https://id.example/keys"}},
		"https://":         {JWT: access.JWTConfig{JWKSURL: "http://id.example/keys", Issuer: "i", Audience: "a"}},
		`"public/#"`:       {Anonymous: &access.Grants{Subscribe: []string{"public.>"}}},
	} {
		if err := config.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnonymousGrantIsNoFallbackForAWrongSecret(t *testing.T) {
	d := newDoor(t, access.Config{Anonymous: &access.Grants{Publish: []string{"public/#", "{sub}/#"}}})
	id := d.admits(access.Credentials{}, "")
	if d.LocalMode() || id.Admin || id.CheckPublish("public/a") != nil || id.CheckPublish("/a") == nil {
		t.Errorf("got %+v", id)
	}
	d.refuses(token("wrong"), code.Unauthorized, "wrong")
}

func TestCertificateGetsTheFleetsGrantsUnlessAKeyBearsItsName(t *testing.T) {
	d := newDoor(t, access.Config{AdminToken: adminToken, Certificates: &access.Grants{Publish: []string{"device/{sub}"}}})
	notAfter := time.Now().Add(time.Hour)
	holder := func(name string) access.Credentials {
		return access.Credentials{Certificate: &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: notAfter}}
	}
	if id := d.admits(holder("pump"), "pump"); id.CheckPublish("device/pump") != nil || !id.Expires.Equal(notAfter) || id.Revoked(d.keys) {
		t.Errorf("got %+v", id)
	}
	d.put("pump", access.KeySettings{Certificate: true})
	wantError(t, d.admits(holder("pump"), "pump").CheckPublish("device/pump"), code.Forbidden, "pump may not")
	d.put("root", access.KeySettings{Admin: true})
	d.refuses(holder("root"), code.Unauthorized, "belongs to a key")
	d.refuses(holder(""), code.Unauthorized, "common name")
}

func TestGuessingIsLimitedWithoutLockingOthersOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDoor(t, access.Config{AdminToken: adminToken, FailedLogins: 3})
		const password = "the right password"
		d.put("pump", access.KeySettings{Password: password})
		d.put("valve", access.KeySettings{Password: password})
		key := d.put("backend", access.KeySettings{})
		login := func(host int, user, secret string) access.Credentials {
			return access.Credentials{Username: user, Password: secret, RemoteAddr: fmt.Sprintf("[2001:db8::%d]:1883", host)}
		}
		for host := range 3 { // all in one /64
			d.refuses(login(host, "pump", "guess"), code.Unauthorized, "wrong")
			d.refuses(login(host, "", "guess"), code.Unauthorized, "wrong")
			d.refuses(login(host, "", key+"x"), code.Unauthorized, "wrong")
		}
		d.refuses(login(9, "pump", password), code.LimitReached, "3 a minute")
		d.refuses(login(9, "", adminToken), code.LimitReached, "3 a minute")
		d.refuses(login(9, "", key+"x"), code.LimitReached, "3 a minute")
		if lines := strings.Count(d.audit.String(), "\n"); lines != 9 {
			t.Errorf("%d audit lines, want 9", lines)
		}

		d.admits(login(9, "valve", password), "valve")
		d.admits(login(9, "", key), "backend")
		d.admits(access.Credentials{Username: "pump", Password: password, RemoteAddr: "192.0.2.1:1883"}, "pump")
		time.Sleep(21 * time.Second)
		d.admits(login(9, "pump", password), "pump")
	})
}

func BenchmarkLogin(b *testing.B) {
	keys := keyring{}
	a, err := access.NewAuthenticator(b.Context(), access.Config{AdminToken: adminToken}, keys)
	if err != nil {
		b.Fatal(err)
	}
	for kind, password := range map[string]string{"key": "", "password": "a device's password"} {
		info, _, _ := a.PutKey(b.Context(), keys, kind, access.KeySettings{Password: password})
		b.Run(kind, func(b *testing.B) {
			for b.Loop() {
				if _, err := a.Authenticate(b.Context(), access.Credentials{Username: kind, Password: password + info.Secret}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
