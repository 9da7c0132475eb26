package schema

import (
	"errors"
	"reflect"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	location        = "hubbub:///schema"
	verdictLocation = "hubbub:///verdict"

	// textBytesPerStep is how much of a string it takes about one step to match.
	textBytesPerStep = 64
)

// A validator is a compiled schema that counts its steps, and so checks one body at a time.
//
// The library tries every branch of a oneOf in full. If two lead back to the same
// schema, its time doubles with each level of the body, and it has no way to give up.
type validator struct {
	reasons *jsonschema.Schema // says what is wrong
	verdict *jsonschema.Schema // says only whether anything is
	left    int                // steps
}

func newValidator(doc any) (_ *validator, err error) {
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.AssertFormat()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // knows no scheme, so loads nothing
	if err := compiler.AddResource(location, doc); err != nil {
		return nil, err
	}
	v := new(validator)
	if v.reasons, err = compiler.Compile(location); err != nil {
		return nil, err
	}
	// Under an if, the library records no reasons.
	if err := compiler.AddResource(verdictLocation, map[string]any{"if": map[string]any{"$ref": location}, "else": false}); err != nil {
		return nil, err
	}
	if v.verdict, err = compiler.Compile(verdictLocation); err != nil {
		return nil, err
	}
	v.meterAll(reflect.ValueOf(v.reasons), map[*jsonschema.Schema]bool{})
	return v, nil
}

// run validates a body, unless that takes more than so many steps.
func (v *validator) run(s *jsonschema.Schema, body any, steps int) (finished bool, err error) {
	v.left = steps
	err = s.Validate(body)
	return v.left >= 0, err
}

// meterAll meters each subschema that a part of a compiled schema leads to.
func (v *validator) meterAll(part reflect.Value, seen map[*jsonschema.Schema]bool) {
	switch part.Kind() { //nolint:exhaustive // the other kinds hold no schema
	case reflect.Pointer, reflect.Interface:
		if s, ok := part.Interface().(*jsonschema.Schema); ok && s != nil && part.Kind() == reflect.Pointer {
			if seen[s] {
				return
			}
			seen[s] = true
			v.meter(s)
		}
		v.meterAll(part.Elem(), seen)
	case reflect.Slice, reflect.Map:
		for _, item := range part.Seq2() {
			v.meterAll(item, seen)
		}
	case reflect.Struct:
		for field, value := range part.Fields() {
			if field.IsExported() {
				v.meterAll(value, seen)
			}
		}
	}
}

var errOutOfSteps = errors.New("out of steps")

// meter counts steps in s's format, which the library checks before it looks inside a value.
func (v *validator) meter(s *jsonschema.Schema) {
	format := jsonschema.Format{Validate: func(any) error { return nil }}
	if s.Format != nil {
		format = *s.Format
	}
	s.Format = &jsonschema.Format{Name: format.Name, Validate: func(value any) error {
		if v.left -= 1 + breadth(value); v.left < 0 {
			return errOutOfSteps
		}
		return format.Validate(value)
	}}
}

// breadth returns the steps that it takes to go through a value's parts.
func breadth(value any) int {
	switch value := value.(type) {
	case []any:
		return len(value)
	case map[string]any:
		return len(value)
	case string:
		return len(value) / textBytesPerStep
	}
	return 0
}
