package main_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub/code"
)

const (
	testAdminToken = "the-admin-token-of-tests"
	testJWTSecret  = "a secret of thirty-two bytes, or more"
)

func trySubscribing(c hubbubtest.Client, protocol hubbubtest.Protocol, filter string) error {
	peer, err := c.Dial(protocol)
	if err != nil {
		return err
	}
	defer peer.Close()
	return peer.Subscribe(filter)
}

// printed returns the standard output of a command that has to succeed.
func printed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s", cmd.Args[1:], err, &complaints)
	}
	return strings.TrimSpace(string(out))
}

// wantComplaint runs a command that has to fail, and to say each of the given things.
func wantComplaint(t *testing.T, cmd *exec.Cmd, parts ...string) {
	t.Helper()
	out, err := cmd.CombinedOutput()
	for _, part := range parts {
		if err == nil || !strings.Contains(string(out), part) {
			t.Errorf("%q should fail and say %q; got %v:\n%s", cmd.Args[1:], part, err, out)
		}
	}
}

func savedAs(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func connectOnEveryProtocol(c hubbubtest.Client, filter string) (peers []*hubbubtest.Peer) {
	for _, protocol := range hubbubtest.Protocols {
		peers = append(peers, c.Connect(protocol, filter))
	}
	return peers
}

func wantShutOut(t *testing.T, c hubbubtest.Client, connected []*hubbubtest.Peer) {
	t.Helper()
	for _, peer := range connected {
		peer.WantEnded()
	}
	for _, protocol := range hubbubtest.Protocols {
		if err := trySubscribing(c, protocol, "news"); !errors.Is(err, code.Unauthorized) {
			t.Errorf("%s: %v", protocol, err)
		}
	}
}

func TestFirstKeyEndsLocalModeAndLeavesAnAdmin(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t)
	for _, header := range [][]string{{"Host", "rebound.example"}, {"Origin", "https://other.example"}, {"X-Forwarded-For", "192.0.2.1"}} {
		if err := h.As("").Try("POST", "/v1/topics/news", "", header...); !errors.Is(err, code.Forbidden) {
			t.Errorf("with %s: %v", header, err)
		}
	}
	early := connectOnEveryProtocol(h.As(""), "news")
	wantComplaint(t, h.Command("key", "create", "pump", "--publish", "a"), "ends local mode", "--admin")

	root := printed(t, h.Command("key", "create", "root", "--admin"))
	wantShutOut(t, h.As(""), early)
	wantComplaint(t, h.Command("key", "revoke", "root", "--token", root), "nobody to configure the hub")

	rotated := printed(t, h.Command("key", "rotate", "root", "--token", root))
	h.Kill()
	h.Restart()
	wantShutOut(t, h.As(""), nil)
	wantShutOut(t, h.As(root), nil)
	if list := printed(t, h.Command("key", "list", "--token", rotated)); !strings.Contains(list, "root") {
		t.Errorf("listed:\n%s", list)
	}

	// The way back, for whoever has lost the key.
	h.Restart("--admin-token", testAdminToken)
	printed(t, h.Command("key", "revoke", "root", "--token", testAdminToken))
	h.Restart()
	h.As("").Must("GET", "/v1/keys", "", nil)
}

func TestRevokingAKeyEndsItsDeliveries(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t, "--admin-token", testAdminToken)
	key := printed(t, h.Command("key", "create", "reader", "--subscribe", "news", "--token", testAdminToken))
	readers := connectOnEveryProtocol(h.As(key), "news")
	h.As("").Must("POST", "/v1/topics/news?token="+testAdminToken, "before", nil)
	for _, reader := range readers {
		reader.Want("news", "before")
	}

	printed(t, h.Command("key", "revoke", "reader", "--token", testAdminToken))
	h.As(testAdminToken).Must("POST", "/v1/topics/news", "after", nil)
	wantShutOut(t, h.As(key), readers)
	if err := h.As("").Try("GET", "/v1/topics/news?token="+key, ""); !errors.Is(err, code.Unauthorized) {
		t.Error(err)
	}

	h.Stop()
	log := h.Log()
	if strings.Contains(log, key) || strings.Contains(log, testAdminToken) {
		t.Error("a secret is in the log")
	}
	refusals := strings.Count(log, `action="login refused"`)
	if changes := strings.Count(log, "msg=audit") - refusals; refusals == 0 || changes != 2 {
		t.Errorf("the audit lines show %d refusals and %d changes; want some, and 2", refusals, changes)
	}
}

func TestDeliveryEndsWhenATokenExpires(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t, "--jwt-secret", testJWTSecret)
	// On a busy machine a token may expire before all have connected; then take a longer one.
	for ttl := 2; ; ttl *= 2 {
		ada := h.As(printed(t, h.Command("token", "create", "ada", "--subscribe", "news", "--jwt-secret", testJWTSecret, "--ttl", strconv.Itoa(ttl)+"s")))
		var peers []*hubbubtest.Peer
		for _, protocol := range hubbubtest.Protocols {
			if peer, err := ada.Dial(protocol); err == nil && peer.Subscribe("news") == nil {
				peers = append(peers, peer)
			}
		}
		if len(peers) == len(hubbubtest.Protocols) {
			wantShutOut(t, ada, peers)
			return
		}
		if ttl > 30 {
			t.Fatal("the token was not accepted")
		}
	}
}

func TestPasswordsWorkWhetherTypedOrImported(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t, "--admin-token", testAdminToken, "--max-failed-logins", "1")
	create := h.Command("key", "create", "pump", "--password-stdin", "--subscribe", "home/{sub}", "--token", testAdminToken)
	create.Stdin = strings.NewReader("a long password\n")
	printed(t, create)
	// As mosquitto_passwd 2.0.11 stores the password "secret".
	const hash = "$7$101$MyaowggOPEEqTqnX$l3Afo8gUg7eH5CeYe9pwyGZ7BDzXs00P4mu6LZzP57/4jlshIwaapM+a/dRkOchuoUeFim2na54X9EXLlmyjNg=="
	passwords := savedAs(t, "passwd", "\ufeffalice:"+hash+"\r\npump:"+hash+"\r\n")
	wantComplaint(t, h.Command("key", "import", passwords, "--acl", savedAs(t, "acl", "\ntopic look a")), "acl: line 2")
	printed(t, h.Command("key", "import", passwords, "--acl", savedAs(t, "acl", "pattern read home/%u"), "--token", testAdminToken))

	for name, password := range map[string]string{"pump": "a long password", "alice": "secret"} {
		user := h.As(password)
		user.Username = name
		connectOnEveryProtocol(user, "home/"+name)
		if err := trySubscribing(user, hubbubtest.MQTT5, "home/bob"); !errors.Is(err, code.Forbidden) {
			t.Errorf("%s: %v", name, err)
		}
		user.Token = "a guess"
		first, second := user.Try("GET", "/v1/cursor", ""), user.Try("GET", "/v1/cursor", "")
		if !errors.Is(first, code.Unauthorized) || !errors.Is(second, code.LimitReached) {
			t.Errorf("guessing gave %v, then %v", first, second)
		}
	}
}

func TestAnonymousGrantsAndDenyRulesComeFromTheConfiguration(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t, "--admin-token", testAdminToken, "--anonymous-subscribe", "public/#", "--deny-subscribe", "public/draft")
	readers := connectOnEveryProtocol(h.As(""), "public/#")
	admin := h.As(testAdminToken).Connect(hubbubtest.WebSocket)
	admin.Send("public/draft", "withheld")
	admin.Send("public/news", "shown")
	for _, reader := range readers {
		reader.Want("public/news", "shown")
	}
	for _, err := range []error{admin.Subscribe("public/draft"), h.As("").Try("POST", "/v1/topics/public/news", "")} {
		if !errors.Is(err, code.Forbidden) {
			t.Errorf("got %v, want it forbidden", err)
		}
	}
}
