package where_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/where"
)

func TestFilterAnswersOrSaysWhyItCannot(t *testing.T) {
	reading := `{"celsius": 31, "tags": ["roof"], "probe": {"ok": true}}`
	for _, c := range []struct {
		expr, body string
		want       bool
		failure    string
	}{
		{expr: `body.celsius > 30`, body: reading, want: true},
		{expr: `body.celsius == 31 && "roof" in body.tags`, body: reading, want: true},
		{expr: `body.celsius > 31.5`, body: reading},
		{expr: `body.probe.ok`, body: reading, want: true},
		{expr: `has(body.humidity) && body.humidity > 1`, body: reading},
		{expr: `body.?humidity.orValue(0) == 0`, body: reading, want: true},
		{expr: `topic.startsWith("site/") && levels[1] == "7"`, want: true},
		{expr: `headers.region == "eu" && sender == "ada" && key == "" && content_type == ""`, want: true},
		{expr: `body.celsius > 30 || topic == "site/7/temp"`, body: "\xff", want: true},
		{expr: `body.celsius > 30`, body: "\xff", failure: "not JSON"},
		{expr: `body.humidity > 1`, body: reading, failure: "humidity"},
		{expr: `body.celsius`, body: reading, failure: "not true or false"},
		{expr: `body.all(a, body.all(b, a == b))`, body: "[1" + strings.Repeat(",1", 999) + "]", failure: "cost limit"},
	} {
		filter, err := where.Compile(c.expr)
		if err != nil {
			t.Fatalf("%s: %v", c.expr, err)
		}
		got, err := filter.Match(&where.Input{Message: &message.Message{
			Topic: "site/7/temp", Sender: "ada", Body: []byte(c.body),
			Headers: []message.Header{{Name: "region", Value: "eu"}, {Name: "region", Value: "us"}},
		}})
		if got != c.want || (err != nil) != (c.failure != "") || err != nil && !strings.Contains(err.Error(), c.failure) {
			t.Errorf("%s = %v, %v; want %v, %q", c.expr, got, err, c.want, c.failure)
		}
	}
}

func TestBadExpressionIsRefusedWithItsPosition(t *testing.T) {
	for expr, want := range map[string]string{
		`body.celsius > > 30`:                 "line 1, column 16",
		"true &&\n payload.x":                 "line 2, column 2: undeclared reference to 'payload'; the variables are",
		`topic.matches("(")`:                  "column 15",
		`topic`:                               "gives a string",
		``:                                    "line 1, column 1",
		strings.Repeat("1", where.MaxBytes+1): "the limit is 4096",
	} {
		if _, err := where.Compile(expr); !errors.Is(err, code.BadRequest) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", expr, err, want)
		}
	}
}
