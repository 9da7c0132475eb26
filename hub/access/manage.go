package access

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// An Editor changes records on a client's behalf. The hub's Conn satisfies it.
type Editor interface {
	Identity() *Identity
	PutRecord(ctx context.Context, kind, name string, value []byte) error
	DeleteRecord(ctx context.Context, kind, name string) error
}

// KeySettings are what an admin says about a key.
type KeySettings struct {
	Admin bool `json:"admin,omitempty"`
	Grants
	Expires time.Time `json:"expires,omitzero"`

	// At most one of these says how the key is proved. With none, an existing
	// key keeps its secret and a new one has one generated.
	Rotate       bool   `json:"rotate,omitempty"`        // generate a new secret
	Password     string `json:"password,omitempty"`      // sent with the key's name as user name
	PasswordHash string `json:"password_hash,omitempty"` // from a Mosquitto password file
	Certificate  bool   `json:"certificate,omitempty"`   // a client certificate with the key's name
}

// PutKey creates or replaces a key. The hub then closes the connections that used it.
func (a *Authenticator) PutKey(ctx context.Context, editor Editor, name string, s KeySettings) (info KeyInfo, created bool, err error) {
	if err := requireAdmin(editor.Identity()); err != nil {
		return info, false, err
	}
	if err := checkName(name); err != nil {
		return info, false, code.BadRequest.Errorf("a key's name %w", err)
	}
	if err := s.check(); err != nil {
		return info, false, err
	}
	key, exists := a.key(name)
	if !exists {
		key.Name, key.Created = name, time.Now().UTC().Truncate(time.Second)
	}
	// Looking for another admin reads every key, which an import of thousands must not do for each.
	mayLockOut := key.Admin || a.LocalMode()
	key.Admin, key.Grants, key.Expires = s.Admin, s.Grants, s.Expires
	secret, err := key.setProof(s)
	if err != nil {
		return info, false, err
	}
	if mayLockOut && !a.lastingAdmin(key) {
		if err := a.keepAnAdminBesides(name); err != nil {
			return info, false, err
		}
	}
	value, err := json.Marshal(key)
	if err != nil {
		return info, false, code.BadRequest.Errorf("the key cannot be stored: %w", err)
	}
	if err := editor.PutRecord(ctx, KeyKind, name, value); err != nil {
		return info, false, err
	}
	info = key.KeyInfo
	info.Secret = secret
	return info, !exists, nil
}

// DeleteKey revokes a key. The hub then closes the connections that used it.
func (a *Authenticator) DeleteKey(ctx context.Context, editor Editor, name string) error {
	if err := requireAdmin(editor.Identity()); err != nil {
		return err
	}
	key, found := a.key(name)
	if !found {
		return code.NotFound.Errorf("there is no key %q; `hubbub key list` shows those that exist", name)
	}
	if key.Admin {
		if err := a.keepAnAdminBesides(name); err != nil {
			return err
		}
	}
	return editor.DeleteRecord(ctx, KeyKind, name)
}

// Keys lists the stored keys for an admin, by name and without their secrets.
func (a *Authenticator) Keys(asker *Identity) ([]KeyInfo, error) {
	if err := requireAdmin(asker); err != nil {
		return nil, err
	}
	keys := []KeyInfo{}
	for _, name := range a.records.RecordNames(KeyKind) {
		if key, found := a.key(name); found {
			keys = append(keys, key.KeyInfo)
		}
	}
	return keys, nil
}

// AdmitsAdmin reports whether anybody can configure the hub, now and later.
func (a *Authenticator) AdmitsAdmin() bool {
	return a.LocalMode() || a.keepAnAdminBesides("") == nil
}

// keepAnAdminBesides refuses to go on if only the named key could let an admin in.
func (a *Authenticator) keepAnAdminBesides(name string) error {
	another := func(other string) bool {
		key, found := a.key(other)
		return found && other != name && a.lastingAdmin(key)
	}
	switch {
	case a.config.admitsAdmin() || slices.ContainsFunc(a.records.RecordNames(KeyKind), another):
		return nil
	case a.LocalMode():
		return code.Conflict.Errorf("the first key ends local mode, and this one would leave nobody to configure the hub; first run `hubbub key create NAME --admin`, with no expiry, or start the hub with --admin-token")
	}
	return code.Conflict.Errorf("that would leave nobody to configure the hub; first create another admin key with no expiry, or start the hub with --admin-token")
}

func (a *Authenticator) lastingAdmin(key storedKey) bool {
	return key.Admin && key.Expires.IsZero() && (key.Kind != kindCertificate || a.config.Certificates != nil)
}

func (s KeySettings) check() error {
	proofs := []bool{s.Rotate, s.Password != "", s.PasswordHash != "", s.Certificate}
	if first := slices.Index(proofs, true); slices.Contains(proofs[first+1:], true) {
		return code.BadRequest.Errorf("give only one of rotate, password, password_hash and certificate")
	}
	if !s.Expires.IsZero() && s.Expires.Before(time.Now()) {
		return code.BadRequest.Errorf("expires is in the past; to revoke a key, delete it")
	}
	return s.Check()
}

// setProof returns the secret if it generates one.
func (k *storedKey) setProof(s KeySettings) (secret string, err error) {
	switch {
	case s.Certificate:
		k.Kind, k.Hash = kindCertificate, ""
	case s.PasswordHash != "":
		k.Kind, k.Hash = kindPassword, s.PasswordHash
		_, err = parseHash(k.Hash)
	case s.Password != "":
		if err := checkSecret("password", s.Password, MinPasswordBytes); err != nil {
			return "", err
		}
		k.Kind = kindPassword
		k.Hash, err = hashSecret(s.Password, passwordRounds)
	case s.Rotate || k.Kind == "":
		k.Kind, secret = kindKey, generateKey(k.Name)
		k.Hash, err = hashSecret(secret, keyRounds)
	}
	return secret, err
}

func requireAdmin(id *Identity) error {
	if !id.Admin {
		return code.Forbidden.Errorf("only an admin manages keys; use the admin token or an admin key")
	}
	return nil
}
