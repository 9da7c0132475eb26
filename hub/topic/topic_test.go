package topic_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/topic"
)

func TestChecksNameTheCause(t *testing.T) {
	const fine = ""
	deepest := strings.Repeat("/", topic.MaxLevels-1)
	longest := strings.Repeat("a", topic.MaxBytes)
	for _, c := range []struct{ text, asName, asFilter, asSpelling string }{
		{"site/7/alarm", fine, fine, fine},
		{"a b//v1.2/温度/", fine, fine, fine},
		{"sales.orders", fine, fine, fine},
		{"a*b.c>", fine, fine, fine},
		{"files/*.txt", fine, fine, fine},
		{"orders/*", fine, fine, `"orders/+"`},
		{"orders/>", fine, fine, `"orders/#"`},
		{deepest, fine, fine, fine},
		{longest, fine, fine, fine},
		{deepest + "/", "65 levels", "65 levels", fine},
		{longest + "a", "4097 bytes", "4097 bytes", fine},
		{"", "empty", "empty", fine},
		{"a\x00", "NUL", "NUL", fine},
		{"a\xff", "UTF-8", "UTF-8", fine},
		{"#", "wildcard", fine, fine},
		{"+/a/#", "wildcard", fine, fine},
		{"a/#/b", "wildcard", "must come last", fine},
		{"a/b+", "wildcard", "stand alone", fine},
		{"sales.orders.>", fine, fine, `"sales/orders/#"`},
		{"orders.*.paid", fine, fine, `"orders/+/paid"`},
		{"orders.#", "wildcard", `"orders/#"`, `"orders/#"`},
	} {
		check := func(what string, err error, want string) {
			if want == fine && err != nil || want != fine && (!errors.Is(err, code.BadTopic) || !strings.Contains(err.Error(), want)) {
				t.Errorf("%s(%.30q) = %v, want %q", what, c.text, err, want)
			}
		}
		check("CheckName", topic.CheckName(c.text), c.asName)
		check("CheckFilter", topic.CheckFilter(c.text), c.asFilter)
		check("CheckSpelling", topic.CheckSpelling(c.text), c.asSpelling)
	}
}
