// Package schema checks message bodies against a channel's JSON Schema.
//
// A schema stands alone: no $ref makes the hub read a file or the network.
package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// MaxBytes is the size of the largest schema.
const MaxBytes = 256 << 10

const (
	location = "hubbub:///schema"

	// An explanation is stored with the message, and quotes parts of it.
	maxReasons     = 5
	maxReasonRunes = 200
)

// A Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct{ compiled *jsonschema.Schema }

// Compile reads a schema of draft 2020-12, or of the draft that its $schema
// names. It refuses a bad one with a [code.BadRequest].
func Compile(doc []byte) (*Schema, error) {
	if len(doc) > MaxBytes {
		return nil, code.TooLarge.Errorf("the schema is %d bytes long; the limit is %d", len(doc), MaxBytes)
	}
	parsed, err := parse(doc)
	if err != nil {
		return nil, code.BadRequest.Errorf("the schema %w", err)
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.AssertFormat()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // knows no scheme, so loads nothing
	if err := compiler.AddResource(location, parsed); err != nil {
		return nil, refuse(err)
	}
	compiled, err := compiler.Compile(location)
	if err != nil {
		return nil, refuse(err)
	}
	return &Schema{compiled}, nil
}

func refuse(err error) error {
	if remote, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return code.BadRequest.Errorf("the schema refers to %q, and the hub loads no other document; copy it into $defs", remote.URL)
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		err = invalid.Err
	}
	return code.BadRequest.Errorf("the schema is not valid: %s", explain(err))
}

// Check returns a [code.InvalidMessage] that says where body breaks the schema.
func (s *Schema) Check(body []byte) error {
	parsed, err := parse(body)
	if err != nil {
		return code.InvalidMessage.Errorf("the body %w", err)
	}
	if err := s.compiled.Validate(parsed); err != nil {
		return code.InvalidMessage.Errorf("the body does not fit the schema: %s", explain(err))
	}
	return nil
}

// explain puts the first few innermost causes on one line.
func explain(err error) string {
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err.Error()
	}
	reasons := appendReasons(nil, invalid)
	slices.Sort(reasons) // properties are visited in map order
	return strings.Join(reasons, "; ")
}

func appendReasons(reasons []string, e *jsonschema.ValidationError) []string {
	if len(e.Causes) == 0 {
		return append(reasons, fmt.Sprintf("%.*s", maxReasonRunes, e.Error()))
	}
	for _, cause := range e.Causes {
		if len(reasons) < maxReasons {
			reasons = appendReasons(reasons, cause)
		}
	}
	return reasons
}
