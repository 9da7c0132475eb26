package access_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
)

// Written by mosquitto_passwd 2.0.11, for the passwords "secret" and "hunter2".
const passwordFile = `alice:$7$101$MyaowggOPEEqTqnX$l3Afo8gUg7eH5CeYe9pwyGZ7BDzXs00P4mu6LZzP57/4jlshIwaapM+a/dRkOchuoUeFim2na54X9EXLlmyjNg==
bob:$6$md2BLqTIe/h5L5dh$Ws4R98+wnFNwTaNbSICdUARMXB9YAYTOKpkTsu7BhyyF9TmMqIAAVIGtiQD8NWkV7ETVmHGl0hb9qKoz0Dn/dA==
`

func TestMosquittoPasswordsStillWork(t *testing.T) {
	users, err := access.ParseMosquittoPasswords("# devices\r\n\r\n" + strings.ReplaceAll(passwordFile, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	d := newDoor(t, access.Config{AdminToken: adminToken})
	for _, user := range users {
		d.put(user.Name, access.KeySettings{PasswordHash: user.PasswordHash})
	}
	d.admits(access.Credentials{Username: "alice", Password: "secret"}, "alice")
	d.admits(access.Credentials{Username: "bob", Password: "hunter2"}, "bob")
	d.refuses(access.Credentials{Username: "bob", Password: "secret"}, code.Unauthorized, "wrong")
}

func TestMosquittoACLBecomesGrants(t *testing.T) {
	acl, err := access.ParseMosquittoACL("topic read $SYS/#\n\n# a comment\nuser alice\ntopic site/#\r\ntopic\tdeny site/the vault\npattern write state/%u/%c\n")
	if err != nil {
		t.Fatal(err)
	}
	const pattern = "state/{sub}/{client}"
	for user, want := range map[string]access.Grants{
		"":    {Publish: []string{pattern}, Subscribe: []string{"$SYS/#"}},
		"bob": {Publish: []string{pattern}},
		"alice": {
			Publish: []string{"site/#", pattern}, Subscribe: []string{"site/#"},
			DenyPublish: []string{"site/the vault"}, DenySubscribe: []string{"site/the vault"},
		},
	} {
		if got := acl.For(user); !reflect.DeepEqual(got, want) {
			t.Errorf("%q has %+v, want %+v", user, got, want)
		}
	}
}

func TestMistakeInAMosquittoFileNamesItsLine(t *testing.T) {
	for _, line := range []string{"topic look a", "topic read a/#/b", "user", "topic", "usr alice"} {
		if _, err := access.ParseMosquittoACL("\n" + line); err == nil || !strings.HasPrefix(err.Error(), "line 2: ") {
			t.Errorf("%q: %v", line, err)
		}
	}
	for _, line := range []string{"carol:plain-text", "carol", passwordFile} {
		_, err := access.ParseMosquittoPasswords(passwordFile + line)
		if err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || strings.Contains(err.Error(), "plain-text") {
			t.Errorf("%q: %v", line, err)
		}
	}
}
