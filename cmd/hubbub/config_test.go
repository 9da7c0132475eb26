package main_test

import (
	"errors"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub/code"
)

const declaringConfig = `# A hub for one shop.
admin_token: 0012345678901234567 # digits, and still text
deny-publish: [frozen/#, "a,b", 1.10]
history:

channels:
  orders:
    topic: orders/#
    schema: {type: object, required: [total]}
queues:
  large: &large
    topics:
      - orders/#
    where: body.total > 100
  audit:
    <<: *large
    lease: 1m
  direct:
bridges:
`

func TestFileDeclaresQueuesAndChannelsHoweverItIsSaved(t *testing.T) {
	t.Parallel()
	windows := strings.ReplaceAll(declaringConfig, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, saved := range []string{declaringConfig, "---\n" + declaringConfig + "...\n", wide} {
		if got := printed(t, hubbubtest.Command(t, "config", "check", savedAs(t, "hubbub.yaml", saved))); !strings.Contains(got, "Queues: 3, channels: 1") {
			t.Error(got)
		}
	}
	printed(t, hubbubtest.Command(t, "config", "check", savedAs(t, "hubbub.yaml", "# nothing yet\n")))

	h := hubbubtest.Start(t, "--config", savedAs(t, "hubbub.yaml", "\ufeff"+windows))
	admin := h.As("0012345678901234567")
	admin.Must("POST", "/v1/topics/orders/1", `{"total": 5}`, nil)
	admin.Must("POST", "/v1/topics/orders/2", `{"total": 500}`, nil)
	admin.Must("POST", "/v1/queues/direct/messages", "", nil)
	for topic, want := range map[string]code.Code{"orders/3": code.InvalidMessage, "frozen/1": code.Forbidden, "a,b": code.Forbidden, "1.10": code.Forbidden} {
		if err := admin.Try("POST", "/v1/topics/"+topic, "{}"); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %s", topic, err, want)
		}
	}
	h.Restart()
	for _, queue := range []string{"large", "audit"} {
		if got := admin.Take(queue); len(got) != 1 || got[0].Topic != "orders/2" {
			t.Errorf("%s held %q", queue, got)
		}
	}
}

func TestFlagOutweighsEnvironmentOutweighsFile(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t, "--config", savedAs(t, "hubbub.yaml", "admin-token: the-token-of-the-file"))
	only := func(winner string) {
		t.Helper()
		for _, source := range []string{"file", "environment", "flag"} {
			if err := h.As("the-token-of-the-"+source).Try("GET", "/v1/keys", ""); (err == nil) != (source == winner) {
				t.Errorf("the %s should win, but the token of the %s gave %v", winner, source, err)
			}
		}
	}
	h.Env = []string{"HUBBUB_ADMIN_TOKEN="} // as a script leaves it when its own variable is unset
	h.Restart()
	only("file")
	h.Env = []string{"HUBBUB_ADMIN_TOKEN=the-token-of-the-environment"}
	h.Restart()
	only("environment")
	h.Restart("--admin-token", "the-token-of-the-flag")
	only("flag")
}

func TestCheckNamesTheLineOfEachMistake(t *testing.T) {
	t.Parallel()
	lines := []struct{ text, complaint string }{
		{"# comments count as lines", ""},
		{"max-stor: 1GiB", "did you mean max-store?"},
		{"history: 24", "with a unit"},
		{"history-size: 1,5GiB", "not a size"},
		{"http: 8080", "not an address"},
		{"jwt-secret: short", "at least 32"},
		{"mqtts: 127.0.0.1:8883", "needs a certificate"},
		{"mqtt-max-inflight: 0", "from 1 to 32767"},
		{"log-level: loud", "loud"},
		{"deny-publish:", ""},
		{"  - fine/#", ""},
		{"  - orders.*", `"orders/+"`},
		{"deny-subscribe:", "in quotes"},
		{"  - #", ""},
		{"queues:", ""},
		{"  a:", ""},
		{"    topics: [fine]", ""},
		{"    leese: 1m", "leese"},
		{"  b:", ""},
		{"    topics: [fine]", ""},
		{"    where: body.n >", "column"},
		{"  c:", ""},
		{"    topics:", ""},
		{"      - a/#/b", "must come last"},
		{"channels:", ""},
		{"  d:", ""},
		{"    topic: d", ""},
		{"    schema: {type: numbr}", "not valid"},
	}
	var file strings.Builder
	for _, line := range lines {
		file.WriteString(line.text + "\r\n")
	}
	out, err := hubbubtest.Command(t, "config", "check", savedAs(t, "hubbub.yaml", file.String())).CombinedOutput()
	for i, line := range lines {
		said := regexp.MustCompile(`hubbub\.yaml:` + strconv.Itoa(i+1) + `: .*`).Find(out)
		if err == nil || (said == nil) != (line.complaint == "") || !strings.Contains(string(said), line.complaint) {
			t.Errorf("line %d, %s: want %q, got %q", i+1, line.text, line.complaint, said)
		}
	}

	for _, broken := range []string{"data: a\n\thttp: b\n", "data: a\ndata: b\n", "data: a\nhttp: \"b\n", "# a list\n- data\n"} {
		wantComplaint(t, serveCommand(t, "--config", savedAs(t, "hubbub.yaml", broken)), "hubbub.yaml:2: ")
	}
}

func TestManualHasAValidExampleAndEverySetting(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(manual)[1]
	printed(t, hubbubtest.Command(t, "config", "check", savedAs(t, "hubbub.yaml", string(example))))
	for _, flag := range regexp.MustCompile(`(?m)^ +--([a-z-]+)`).FindAllStringSubmatch(printed(t, hubbubtest.Command(t, "serve", "--help")), -1) {
		if !strings.Contains(string(manual), "`"+flag[1]+"`") {
			t.Errorf("docs/configuration.md lacks `%s`", flag[1])
		}
	}
}
