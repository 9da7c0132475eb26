package schema_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/schema"
)

func TestCheckSaysWhereABodyIsWrong(t *testing.T) {
	s, err := schema.Compile([]byte(`{"type": "object", "required": ["celsius"],
		"properties": {"celsius": {"$ref": "#/$defs/degrees"}, "at": {"format": "date-time"}, "tags": {"items": {"pattern": "^a"}}},
		"$defs": {"degrees": {"type": "number"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	if err := s.Check([]byte(`{"celsius": 21.5}`)); err != nil {
		t.Error(err)
	}
	longTag := `"` + strings.Repeat("b", 1000) + `"`
	for body, want := range map[string]string{
		`{"celsius": "hot"}`:            "at '/celsius': got string, want number",
		`{"celsius": 1, "at": "today"}`: "/at",
		`{}`:                            "missing property 'celsius'",
		`{"celsius": 1} trailing`:       "not JSON",
		``:                              "not JSON",
		`{"celsius": 1, "tags": [` + strings.Repeat(longTag+",", 50) + `"a"]}`: "/tags/0",
	} {
		err := s.Check([]byte(body))
		if !errors.Is(err, code.InvalidMessage) || !strings.Contains(err.Error(), want) || len(err.Error()) > 1200 {
			t.Errorf("%.40s: got %v, want a short error with %q", body, err, want)
		}
	}
}

func TestBadSchemaIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	remote := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a $ref was fetched") }))
	defer remote.Close()
	for doc, want := range map[string]string{
		`{"$ref": "` + remote.URL + `"}`:                    "loads no other document",
		`{"$schema": "` + remote.URL + `"}`:                 "loads no other document",
		`{"$ref": "file://` + filepath.ToSlash(file) + `"}`: "loads no other document",
		`{"type": "numbr"}`:                                 "/type",
		`{"type":`:                                          "not JSON",
	} {
		if _, err := schema.Compile([]byte(doc)); !errors.Is(err, code.BadRequest) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", doc, err, want)
		}
	}
}

func TestWhatTheValidatorCannotWeighIsRefused(t *testing.T) {
	s, err := schema.Compile([]byte(`{"items": {"minimum": 0, "additionalProperties": {"minimum": 0}}, "uniqueItems": true}`))
	if err != nil {
		t.Fatal(err)
	}
	if err := s.Check([]byte(`[1.7976931348623157E+308, 5e-324, 123456789012345678901234567890, "1e9999999"]`)); err != nil {
		t.Error(err)
	}
	for body, want := range map[string]string{
		`[1e9999999]`:              "number",
		`[{"a": 1E-9999999}]`:      "number",
		`[1e99999999999999999999]`: "number",
		strings.Repeat("[", 200) + strings.Repeat("]", 200): "nested",
		`[1e999999]`:                             "number",
		`[` + strings.Repeat("7", 100_000) + `]`: "number",
		"[\"\xff\"]":                             "UTF-8",
	} {
		if err := s.Check([]byte(body)); !errors.Is(err, code.InvalidMessage) || !strings.Contains(err.Error(), want) || len(err.Error()) > 200 {
			t.Errorf("%.40q: got %.300v, want a short error with %q", body, err, want)
		}
	}
	if _, err := schema.Compile([]byte(`{"multipleOf": 1e9999999}`)); !errors.Is(err, code.BadRequest) {
		t.Errorf("in a schema: %v", err)
	}
}

func TestACheckCostsNoMoreThanItsBodyWarrants(t *testing.T) {
	const (
		branching = `{"oneOf": [{"properties": {"of": {"$ref": "#"}}, "not": {"required": ["op"]}}, {"properties": {"of": {"$ref": "#"}}, "required": ["op"]}]}`
		choosing  = `{"if": {"properties": {"op": {"const": "and"}}}, "then": {"properties": {"of": {"$ref": "#"}}}, "else": {"properties": {"of": {"$ref": "#"}}}}`
		nesting   = `{"type": "array", "items": {"$ref": "#"}}`
	)
	tree := func(depth int) string {
		return strings.Repeat(`{"op":"or","of":`, depth) + `{"op":"or"}` + strings.Repeat("}", depth)
	}
	faults := func(n int) string {
		return strings.Repeat("[", 100) + strings.Repeat("1,", n) + "1" + strings.Repeat("]", 100)
	}
	for _, c := range []struct{ name, doc, body, want string }{
		{"a shallow tree", branching, tree(5), "<nil>"},
		{"a tree that doubles the work at each level", branching, tree(100), "steps to check"},
		{"the same under a not", `{"not": {"$ref": "#/$defs/a"}, "$defs": {"a": ` + strings.ReplaceAll(branching, "#", "#/$defs/a") + `}}`, tree(100), "steps to check"},
		{"the same tree with if and then", choosing, tree(100), "<nil>"},
		{"more values than the base allows", `{"items": {"type": "null"}}`, "[" + strings.Repeat("null,", 150_000) + "null]", "<nil>"},
		{"a few deep faults", nesting, faults(10), "at '/0/0/0"},
		{"many deep faults", nesting, faults(20_000), "too large or deep to say where"},
	} {
		s, err := schema.Compile([]byte(c.doc))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(s.Check([]byte(c.body))); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %.200s, want %q", c.name, got, c.want)
		}
	}
}
