package client

import (
	"net/url"
	"strconv"
	"strings"
	"time"
)

// A query is URL parameters. Its setters leave zero values out, so that the hub's defaults apply.
type query url.Values

func (q query) text(name, value string) query {
	if value != "" {
		q[name] = []string{value}
	}
	return q
}

func (q query) number(name string, n int) query {
	if n != 0 {
		q.text(name, strconv.Itoa(n))
	}
	return q
}

func (q query) duration(name string, d time.Duration) query {
	if d != 0 {
		q.text(name, d.String())
	}
	return q
}

// String spells a space as %20, because the hub reads a topic "+" as the wildcard.
func (q query) String() string { return "?" + strings.ReplaceAll(url.Values(q).Encode(), "+", "%20") }
