package access

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"
)

// KeyKind is the kind of the hub's records that hold keys.
const KeyKind = "key"

// How the holder of a key proves it.
const (
	kindKey         = "key"
	kindPassword    = "password"
	kindCertificate = "certificate"
)

// keyPrefix lets secret scanners, and us, know a generated key on sight.
const keyPrefix = "hbk_"

// Records is where keys are stored. The hub satisfies it.
type Records interface {
	Record(kind, name string) ([]byte, bool)
	RecordNames(kind string) []string // sorted
}

type noRecords struct{}

func (noRecords) Record(_, _ string) ([]byte, bool) { return nil, false }
func (noRecords) RecordNames(string) []string       { return nil }

// KeyInfo describes a stored credential.
type KeyInfo struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"` // "key", "password" or "certificate"
	Admin bool   `json:"admin,omitempty"`
	Grants
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`

	// Secret is shown once, when the hub has generated it.
	Secret string `json:"secret,omitempty"`
}

// storedKey is the value of a key's record.
type storedKey struct {
	KeyInfo
	Hash string `json:"hash,omitempty"`

	record []byte // that it was read from
}

func (a *Authenticator) hasKeys() bool { return len(a.records.RecordNames(KeyKind)) > 0 }

func (a *Authenticator) key(name string) (key storedKey, found bool) {
	key.record, found = a.records.Record(KeyKind, name)
	found = found && json.Unmarshal(key.record, &key) == nil
	return key, found
}

func (k storedKey) admit(secret string) (*Identity, error) {
	if h, err := parseHash(k.Hash); err != nil || !h.matches(secret) {
		return nil, errWrong
	}
	return k.identity(), nil
}

func (k storedKey) identity() *Identity {
	return &Identity{Name: k.Name, Key: k.Name, Admin: k.Admin, Grants: k.Grants, Expires: k.Expires, keyRecord: &k.record}
}

// generateKey puts the name in the secret, so that a login is one look-up.
func generateKey(name string) string {
	return keyPrefix + base64.RawURLEncoding.EncodeToString([]byte(name)) + "_" + rand.Text()
}

// nameInKey returns "" unless secret has the form of a generated key.
func nameInKey(secret string) string {
	rest, ok := strings.CutPrefix(secret, keyPrefix)
	end := strings.LastIndexByte(rest, '_')
	if !ok || end < 0 {
		return ""
	}
	name, err := base64.RawURLEncoding.DecodeString(rest[:end])
	if err != nil {
		return ""
	}
	return string(name)
}
