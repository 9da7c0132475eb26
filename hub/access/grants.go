package access

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/topic"
)

// MaxGrants is the most filters that one credential may carry.
const MaxGrants = 1000

const (
	namePlaceholder   = "{sub}"
	clientPlaceholder = "{client}"
)

// Grants are lists of filters, in which {sub} stands for the identity's name
// and {client} for its MQTT client id.
type Grants struct {
	Publish       []string `json:"publish,omitempty"        yaml:"publish"`
	Subscribe     []string `json:"subscribe,omitempty"      yaml:"subscribe"`
	DenyPublish   []string `json:"deny_publish,omitempty"   yaml:"deny_publish"`
	DenySubscribe []string `json:"deny_subscribe,omitempty" yaml:"deny_subscribe"`
}

// Check reports the first filter that is not valid.
func (g Grants) Check() error {
	filters := slices.Concat(g.Publish, g.Subscribe, g.DenyPublish, g.DenySubscribe)
	if len(filters) > MaxGrants {
		return code.TooLarge.Errorf("there are %d grants and deny rules; the limit is %d, so use wildcards", len(filters), MaxGrants)
	}
	for _, filter := range filters {
		if err := CheckGrant(filter); err != nil {
			return fmt.Errorf("in a grant: %w", err)
		}
	}
	return nil
}

// CheckGrant reports why filter cannot be a grant or a deny rule.
func CheckGrant(filter string) error {
	if err := topic.CheckSpelling(filter); err != nil {
		return err
	}
	return topic.CheckFilter(filter)
}

// plus returns the filters of both g and other.
func (g Grants) plus(other Grants) Grants {
	return Grants{
		Publish:       slices.Concat(g.Publish, other.Publish),
		Subscribe:     slices.Concat(g.Subscribe, other.Subscribe),
		DenyPublish:   slices.Concat(g.DenyPublish, other.DenyPublish),
		DenySubscribe: slices.Concat(g.DenySubscribe, other.DenySubscribe),
	}
}

// fill puts value in place of placeholder. A value that would change the shape
// of a filter errs on the side of less: the grant is dropped, and the deny rule
// applies to any value.
func (g Grants) fill(placeholder, value string) Grants {
	literal := value != "" && value[0] != '$' && !strings.ContainsAny(value, "/+#{}\x00")
	holds := func(filter string) bool { return strings.Contains(filter, placeholder) }
	fillAll := func(filters []string, deny bool) []string {
		if !slices.ContainsFunc(filters, holds) {
			return filters
		}
		filled := make([]string, 0, len(filters))
		for _, filter := range filters {
			switch {
			case literal || !holds(filter):
				filled = append(filled, strings.ReplaceAll(filter, placeholder, value))
			case deny:
				filled = append(filled, anyValue(filter, placeholder))
			}
		}
		return filled
	}
	return Grants{
		Publish:       fillAll(g.Publish, false),
		Subscribe:     fillAll(g.Subscribe, false),
		DenyPublish:   fillAll(g.DenyPublish, true),
		DenySubscribe: fillAll(g.DenySubscribe, true),
	}
}

// anyValue turns each level that holds placeholder into "+".
func anyValue(filter, placeholder string) string {
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		if strings.Contains(level, placeholder) {
			levels[i] = "+"
		}
	}
	return strings.Join(levels, "/")
}
