//go:build interop

package interop

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

const (
	alertRules = "../../../docs/monitoring/alerts.yml"
	dashboard  = "../../../docs/monitoring/grafana.json"
)

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "promtool", args...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, out)
	}
}

func fileText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestMetricsFollowTheConventionsAndAreThoseThatTheDocsName(t *testing.T) {
	endpoint := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer endpoint.Close()
	c := hubbubtest.Start(t).As("")
	c.Must("PUT", "/v1/queues/hook", `{"webhook":{"url":"`+endpoint.URL+`"}}`, nil)
	c.Must("PUT", "/v1/bridges/far", `{"url":"`+endpoint.URL+`","out":["a"]}`, nil)
	_ = c.Try("POST", "/v1/topics/$queue/missing", "a refusal to count")
	var page hubbubtest.Answer
	hubbubtest.Eventually(t, "the webhook and the bridge are reported", func() bool {
		page, _ = c.Do("GET", "/metrics", "")
		return strings.Contains(page.Body, "hubbub_webhook_") && strings.Contains(page.Body, "hubbub_bridge_connected")
	})
	promtool(t, page.Body, "check", "metrics")

	for _, name := range regexp.MustCompile(`hubbub_\w+`).FindAllString(fileText(t, alertRules)+fileText(t, dashboard), -1) {
		if !regexp.MustCompile(`(?m)^` + name + `\b`).MatchString(page.Body) {
			t.Errorf("a rule or a panel uses %s, which the hub does not report", name)
		}
	}
	manual := fileText(t, "../../../docs/operations.md")
	for _, match := range regexp.MustCompile(`(?:# TYPE hubbub_|- alert: )(\w+)`).FindAllStringSubmatch(page.Body+fileText(t, alertRules), -1) {
		if !strings.Contains(manual, "`"+match[1]+"`") {
			t.Errorf("docs/operations.md lacks %s", match[1])
		}
	}
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	promtool(t, "", "check", "rules", alertRules)
	promtool(t, "", "test", "rules", "testdata/alerts_test.yml")
}

func TestTheDashboardsQueriesParse(t *testing.T) {
	var board struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(fileText(t, dashboard)), &board); err != nil || len(board.Panels) == 0 {
		t.Fatalf("the dashboard has no panels: %v", err)
	}
	rules := "groups:\n- name: panels\n  rules:\n"
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			rules += "  - record: panel\n    expr: |\n      " + strings.ReplaceAll(target.Expr, "$__rate_interval", "1m") + "\n"
		}
	}
	path := filepath.Join(t.TempDir(), "panels.yml")
	if err := os.WriteFile(path, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	promtool(t, "", "check", "rules", "--lint=none", path)
}
