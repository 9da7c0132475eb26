// Package where evaluates a queue's content filter, an expression in CEL.
//
// An expression sees these variables:
//
//	topic, content_type, key, sender   strings, empty if the message has none
//	levels                             the topic's levels, a list of strings
//	headers                            a map of each name to its first value
//	body                               the body as JSON, whose numbers are doubles
package where

import (
	"fmt"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"

	"github.com/hubbub-mq/hubbub/hub/code"
)

const (
	// MaxBytes is the length of the longest expression.
	MaxBytes = 4096
	// MaxCost bounds the work on one message, in CEL's units of about one operation.
	MaxCost = 100_000
)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("topic", cel.StringType),
		cel.Variable("levels", cel.ListType(cel.StringType)),
		cel.Variable("headers", cel.MapType(cel.StringType, cel.StringType)),
		cel.Variable("content_type", cel.StringType),
		cel.Variable("key", cel.StringType),
		cel.Variable("sender", cel.StringType),
		cel.Variable("body", cel.DynType),
		cel.CrossTypeNumericComparisons(true),
		cel.OptionalTypes(),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		ext.Strings(),
	)
})

// A Filter is a compiled expression. It is safe for concurrent use.
type Filter struct{ program cel.Program }

// Compile refuses a bad expression with a [code.BadRequest] that gives its position.
func Compile(expr string) (*Filter, error) {
	if len(expr) > MaxBytes {
		return nil, code.BadRequest.Errorf("where is %d bytes long; the limit is %d", len(expr), MaxBytes)
	}
	env, err := environment()
	if err != nil {
		return nil, fmt.Errorf("setting up CEL: %w", err)
	}
	ast, issues := env.Compile(expr)
	if issues.Err() != nil {
		return nil, explain(issues.Errors()[0])
	}
	if result := ast.OutputType(); !result.IsAssignableType(cel.BoolType) {
		return nil, code.BadRequest.Errorf("where gives a %s, not true or false; compare it with something, as in body.celsius > 30", result)
	}
	program, err := env.Program(ast, cel.CostLimit(MaxCost), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, code.BadRequest.Errorf("where: %w", err)
	}
	return &Filter{program}, nil
}

func explain(mistake *cel.Error) error {
	text := mistake.Message
	if strings.HasPrefix(text, "undeclared reference") {
		text = strings.TrimSuffix(text, " (in container '')") + "; the variables are topic, levels, headers, body, content_type, key and sender"
	}
	return code.BadRequest.Errorf("where, at line %d, column %d: %s", max(mistake.Location.Line(), 1), max(mistake.Location.Column(), 0)+1, text)
}

// Match reports whether the message passes. An error means that the expression
// has no answer for it: the body is not JSON, a field is missing, or it costs too much.
func (f *Filter) Match(in *Input) (bool, error) {
	result, _, err := f.program.Eval((*variables)(in))
	if err != nil {
		return false, fmt.Errorf("where failed: %w", err)
	}
	passes, ok := result.(types.Bool)
	if !ok {
		return false, fmt.Errorf("where gave a %s, not true or false", result.Type().TypeName())
	}
	return bool(passes), nil
}
