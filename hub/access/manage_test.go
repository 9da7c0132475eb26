package access_test

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
)

func TestKeyLivesFromCreationToRevocation(t *testing.T) {
	d := newDoor(t, access.Config{AdminToken: adminToken})
	const name = "büro_7?"
	secret := d.put(name, access.KeySettings{Grants: publishing("a")})
	if bytes.Contains(d.keys[name], []byte(secret[len(secret)-20:])) {
		t.Errorf("the secret is stored: %s", d.keys[name])
	}
	if again := d.put(name, access.KeySettings{Grants: publishing("b")}); again != "" {
		t.Error("changing grants made a new secret")
	}
	id := d.admits(token(secret), name)
	if id.Key != name || id.CheckPublish("a") == nil || id.CheckPublish("b") != nil {
		t.Errorf("got %+v", id)
	}
	_, err := d.Keys(id)
	wantError(t, err, code.Forbidden, "only an admin")
	if keys, err := d.Keys(access.Local()); err != nil || len(keys) != 1 || keys[0].Name != name || keys[0].Secret != "" {
		t.Errorf("listed %+v, %v", keys, err)
	}

	revokedBefore := id.Revoked(d.keys)
	rotated := d.put(name, access.KeySettings{Rotate: true})
	if revokedBefore || !id.Revoked(d.keys) {
		t.Error("an identity should last exactly until its key changes")
	}
	d.refuses(token(secret), code.Unauthorized, "wrong")
	d.admits(token(rotated), name)
	if err := d.DeleteKey(t.Context(), d.keys, name); err != nil {
		t.Fatal(err)
	}
	d.refuses(token(rotated), code.Unauthorized, "revoked")
	wantError(t, d.DeleteKey(t.Context(), d.keys, name), code.NotFound, "no key")
}

func TestKeyExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDoor(t, access.Config{AdminToken: adminToken})
		secret := d.put("guest", access.KeySettings{Expires: time.Now().Add(time.Hour)})
		d.admits(token(secret), "guest")
		time.Sleep(time.Hour)
		d.refuses(token(secret), code.Unauthorized, "expired")
	})
}

func TestNobodyLocksThemselvesOut(t *testing.T) {
	d := newDoor(t, access.Config{})
	refused := func(name string, s access.KeySettings, detail string) {
		t.Helper()
		_, _, err := d.PutKey(t.Context(), d.keys, name, s)
		wantError(t, err, code.Conflict, detail)
	}
	refused("pump", access.KeySettings{}, "ends local mode")
	refused("root", access.KeySettings{Admin: true, Expires: time.Now().Add(time.Hour)}, "ends local mode")
	refused("root", access.KeySettings{Admin: true, Certificate: true}, "ends local mode")

	d.put("root", access.KeySettings{Admin: true})
	d.refuses(access.Credentials{}, code.Unauthorized, "needs a credential")
	d.put("pump", access.KeySettings{})
	refused("root", access.KeySettings{}, "another admin key")
	wantError(t, d.DeleteKey(t.Context(), d.keys, "root"), code.Conflict, "another admin key")
	d.put("heir", access.KeySettings{Admin: true})
	if err := d.DeleteKey(t.Context(), d.keys, "root"); err != nil {
		t.Error(err)
	}

	clear(d.keys)
	if d.LocalMode() || d.AdmitsAdmin() {
		t.Error("a running hub went back to local mode")
	}
}

func TestBadKeySettingsStoreNothing(t *testing.T) {
	d := newDoor(t, access.Config{AdminToken: adminToken})
	for want, s := range map[string]access.KeySettings{
		"at least 12": {Password: "hunter2"},
		"only one of": {Rotate: true, Certificate: true},
		"$6$ or $7$":  {PasswordHash: "$7$999999999$AA==$AA=="},
		"in the past": {Expires: time.Unix(1, 0)},
	} {
		_, _, err := d.PutKey(t.Context(), d.keys, "k", s)
		wantError(t, err, code.BadRequest, want)
	}
	_, _, err := d.PutKey(t.Context(), d.keys, "k", access.KeySettings{Grants: publishing("a/#/b")})
	wantError(t, err, code.BadTopic, "must come last")
	_, _, err = d.PutKey(t.Context(), d.keys, "line\nbreak", access.KeySettings{})
	wantError(t, err, code.BadRequest, "control characters")
	if len(d.keys) != 0 {
		t.Errorf("stored %q", d.keys)
	}
}
