package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The validator turns numbers into exact fractions, which takes long for a large
// exponent and panics past a million. It also copies the path into each error,
// so its memory grows with the square of the depth. RFC 8259, section 9, allows limits on both.
const (
	maxNumberBytes = 400
	maxExponent    = 400 // a double reaches 324
	maxDepth       = 128
)

// parse reads JSON that is safe to validate, and says how deep it is. Its error goes on from "the body" or "the schema".
func parse(text []byte) (parsed any, depth int, err error) {
	if !utf8.Valid(text) {
		return nil, 0, errors.New("is not JSON: it is not valid UTF-8") // which the decoder would let pass
	}
	parsed, err = jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, 0, fmt.Errorf("is not JSON: %w", err)
	}
	err = checkBounds(parsed, 0, &depth)
	return parsed, depth, err
}

func checkBounds(value any, depth int, deepest *int) error {
	if *deepest = max(*deepest, depth); depth > maxDepth {
		return fmt.Errorf("is nested more than %d deep", maxDepth)
	}
	switch value := value.(type) {
	case json.Number:
		if !weighable(string(value)) {
			return fmt.Errorf("holds the number %.24s, which is longer than %d characters or has an exponent beyond %d", value, maxNumberBytes, maxExponent)
		}
	case []any:
		for _, item := range value {
			if err := checkBounds(item, depth+1, deepest); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, member := range value {
			if err := checkBounds(member, depth+1, deepest); err != nil {
				return err
			}
		}
	}
	return nil
}

func weighable(number string) bool {
	exponent := 0
	if e := strings.IndexAny(number, "eE"); e >= 0 {
		exponent, _ = strconv.Atoi(number[e+1:]) // one that overflows reads as the largest
	}
	return len(number) <= maxNumberBytes && -maxExponent <= exponent && exponent <= maxExponent
}
