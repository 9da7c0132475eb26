package httpapi_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

type parameter struct {
	Ref      string `json:"$ref"`
	Name, In string
}

type operation struct {
	path, method string
	Parameters   []parameter
	Security     []any
	RequestBody  struct{ Content map[string]any }
	Responses    map[string]struct{ Content map[string]any }
}

// A document is the served OpenAPI document, which all tests share.
type document struct {
	operations map[string]operation // by the router's pattern
	parameters map[string]parameter
	codes      []code.Code

	mu       sync.Mutex
	compiler *jsonschema.Compiler
}

var (
	loadDocument sync.Once
	theDocument  document
)

func documentOf(s site) *document {
	d := &theDocument
	loadDocument.Do(func() {
		served := httptest.NewRecorder()
		s.router.ServeHTTP(served, httptest.NewRequest(http.MethodGet, "http://localhost/v1/openapi.json", nil))
		var root struct {
			Paths      map[string]map[string]json.RawMessage
			Components struct {
				Parameters map[string]parameter
				Schemas    struct{ Code struct{ Enum []code.Code } }
			}
		}
		must(json.Unmarshal(served.Body.Bytes(), &root))
		d.operations, d.parameters, d.codes = map[string]operation{}, root.Components.Parameters, root.Components.Schemas.Code.Enum
		for path, item := range root.Paths {
			delete(item, "parameters")
			for method, text := range item {
				op := operation{path: path, method: method}
				must(json.Unmarshal(text, &op))
				d.operations[strings.ToUpper(method)+" "+strings.Replace(path, "{topic}", "{topic...}", 1)] = op
			}
		}
		whole, err := jsonschema.UnmarshalJSON(served.Body)
		must(err)
		d.compiler = jsonschema.NewCompiler()
		d.compiler.AssertFormat()
		must(d.compiler.AddResource("hubbub:///openapi", whole))
	})
	return d
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// validate checks text against the schema at the given place in the document.
func (d *document) validate(text string, place ...string) error {
	for i, step := range place {
		place[i] = strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace(step)
	}
	d.mu.Lock()
	schema, err := d.compiler.Compile("hubbub:///openapi#/" + strings.Join(place, "/"))
	d.mu.Unlock()
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

var pathShapes = sync.OnceValue(func() map[string]*regexp.Regexp {
	shapes := map[string]*regexp.Regexp{}
	for _, op := range theDocument.operations {
		shape := strings.NewReplacer("/{topic}", "(/.*)?", "{name}", "[^/]+", "{id}", "[^/]+").Replace(op.path)
		shapes[op.path] = regexp.MustCompile("^" + shape + "$")
	}
	return shapes
})

// checkAgainstDocument holds an answer, and a request that was accepted, to their schemas.
func checkAgainstDocument(s site, r *http.Request, sent string, a answer) {
	s.t.Helper()
	d := documentOf(s)
	check := func(text string, place ...string) {
		if err := d.validate(text, place...); err != nil {
			s.t.Errorf("%.100s: %.200s is not as openapi.yaml says: %v", a.line, text, err)
		}
	}
	if a.status >= 400 {
		equal(s.t, "the type of an error", a.header.Get("Content-Type"), envelope.ProblemType)
		check(a.body, "components", "schemas", "Problem")
		return
	}
	for _, op := range d.operations {
		if !strings.EqualFold(op.method, r.Method) || r.Method == http.MethodOptions || !pathShapes()[op.path].MatchString(r.URL.EscapedPath()) {
			continue
		}
		status := strconv.Itoa(a.status)
		if response, documented := op.Responses[status]; !documented {
			s.t.Errorf("%.100s: openapi.yaml has no status %s", a.line, status)
		} else if response.Content[rest.JSONType] != nil {
			check(a.body, "paths", op.path, op.method, "responses", status, "content", rest.JSONType, "schema")
		}
		if op.RequestBody.Content[rest.JSONType] != nil && json.Valid([]byte(sent)) {
			check(sent, "paths", op.path, op.method, "requestBody", "content", rest.JSONType, "schema")
		}
	}
}

// exampleOf returns a request line that fits pattern.
func exampleOf(pattern string) string {
	return regexp.MustCompile(`\{.*?\}`).ReplaceAllString(pattern, "1")
}

func TestTheDocumentDescribesEachRouteAndItsQuery(t *testing.T) {
	s := start(t, guarded)
	d := documentOf(s)
	for _, pattern := range s.router.Patterns() {
		op, documented := d.operations[pattern]
		if !documented {
			t.Errorf("%s is not in openapi.yaml", pattern)
			continue
		}
		public := op.Security != nil
		equal(t, pattern+" is open to all", s.as("").do(exampleOf(pattern), "").status != http.StatusUnauthorized, public)
		if public || op.method == "options" {
			continue
		}
		var want []string
		if strings.HasSuffix(op.path, "{topic}") {
			want = append(want, "topic")
		}
		for _, p := range op.Parameters {
			if p.Ref != "" {
				p = d.parameters[strings.TrimPrefix(p.Ref, "#/components/parameters/")]
			}
			if p.In == "query" {
				want = append(want, p.Name)
			}
		}
		refusal := s.do(exampleOf(pattern)+"?nonsense=1", "").fails(400, code.BadRequest, `unknown query parameter "nonsense"`)
		_, takes, _ := strings.Cut(refusal.Detail, "this route takes ")
		got := slices.DeleteFunc(strings.Split(takes, ", "), func(name string) bool { return name == "none" })
		equal(t, "the query of "+pattern, toJSON(slices.Sorted(slices.Values(got))), toJSON(slices.Sorted(slices.Values(want))))
	}
}

func TestTheManualHasEachRouteAndCode(t *testing.T) {
	d := documentOf(start(t))
	manual, err := os.ReadFile("../../docs/http.md")
	must(err)
	source, err := os.ReadFile("../../hub/code/code.go")
	must(err)
	declared := regexp.MustCompile(`Code = "(\w+)"`).FindAllSubmatch(source, -1)
	equal(t, "the number of codes in openapi.yaml", len(d.codes), len(declared))
	for _, match := range declared {
		c := code.Code(match[1])
		if row := "| `" + string(c) + "` | " + strconv.Itoa(rest.Status(c)); !slices.Contains(d.codes, c) || !strings.Contains(string(manual), row) {
			t.Errorf("openapi.yaml or docs/http.md lacks %s", row)
		}
	}
	for pattern := range maps.Keys(d.operations) {
		if route := "`" + strings.Replace(pattern, "...", "", 1) + "`"; !strings.Contains(string(manual), route) {
			t.Errorf("docs/http.md lacks %s", route)
		}
	}
}
