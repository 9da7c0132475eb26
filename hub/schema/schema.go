// Package schema checks message bodies against a channel's JSON Schema.
//
// A schema stands alone: no $ref makes the hub read a file or the network.
package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// MaxBytes is the size of the largest schema.
const MaxBytes = 256 << 10

const (
	// A check takes time and memory in proportion to the body, or is given up.
	baseSteps, stepsPerByte = 250_000, 4
	// Finding the reasons keeps an error with a path for each fault, so a deep body gets fewer steps.
	explainingSteps, usualDepth = 1_000_000, 4

	// An explanation is stored with the message, and quotes parts of it.
	maxReasons     = 5
	maxReasonRunes = 200
)

// A Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct{ validators sync.Pool }

// Compile reads a schema of draft 2020-12, or of the draft that its $schema
// names. It refuses a bad one with a [code.BadRequest].
func Compile(doc []byte) (*Schema, error) {
	if len(doc) > MaxBytes {
		return nil, code.TooLarge.Errorf("the schema is %d bytes long; the limit is %d", len(doc), MaxBytes)
	}
	parsed, _, err := parse(doc)
	if err != nil {
		return nil, code.BadRequest.Errorf("the schema %w", err)
	}
	first, err := newValidator(parsed)
	if err != nil {
		return nil, refuse(err)
	}
	s := new(Schema)
	s.validators.New = func() any {
		v, _ := newValidator(parsed) // it has compiled before
		return v
	}
	s.validators.Put(first)
	return s, nil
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
	parsed, depth, err := parse(body)
	if err != nil {
		return code.InvalidMessage.Errorf("the body %w", err)
	}
	v := s.validators.Get().(*validator)
	defer s.validators.Put(v)
	limit := baseSteps + stepsPerByte*len(body)
	switch finished, err := v.run(v.verdict, parsed, limit); {
	case !finished:
		return code.InvalidMessage.Errorf("the body takes more than %d steps to check; nest it less deeply, or have the schema use if and then in place of oneOf and anyOf", limit)
	case err == nil:
		return nil
	}
	finished, err := v.run(v.reasons, parsed, explainingSteps/max(depth, usualDepth))
	if !finished || err == nil {
		return code.InvalidMessage.Errorf("the body does not fit the schema, and is too large or deep to say where; try a part of it")
	}
	return code.InvalidMessage.Errorf("the body does not fit the schema: %s", explain(err))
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
