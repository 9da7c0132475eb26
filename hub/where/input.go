package where

import (
	"encoding/json"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/hubbub-mq/hubbub/hub/message"
)

// An Input is one message on its way past any number of filters. Its body is
// parsed once, when the first of them looks at it.
type Input struct {
	Message *message.Message

	body ref.Val
}

// variables shows an Input to CEL.
type variables Input

func (v *variables) Parent() cel.Activation { return nil }

func (v *variables) ResolveName(name string) (any, bool) {
	switch m := v.Message; name {
	case "topic":
		return m.Topic, true
	case "levels":
		return strings.Split(m.Topic, "/"), true
	case "content_type":
		return m.ContentType, true
	case "key":
		return m.Key, true
	case "sender":
		return m.Sender, true
	case "headers":
		first := make(map[string]string, len(m.Headers))
		for _, h := range slices.Backward(m.Headers) {
			first[h.Name] = h.Value
		}
		return first, true
	case "body":
		if v.body == nil {
			v.body = parseBody(m.Body)
		}
		return v.body, true
	}
	return nil, false
}

// parseBody returns a failure as a CEL value, which || and && can still outweigh.
func parseBody(body []byte) ref.Val {
	var parsed any
	if err := json.Unmarshal(body, &parsed); err != nil {
		return types.NewErr("the body is not JSON: %v", err)
	}
	return types.DefaultTypeAdapter.NativeToValue(parsed)
}
