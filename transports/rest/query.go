package rest

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

const (
	tokenParam      = "token"
	oauthTokenParam = "access_token" // the name that senders of CloudEvents use
)

// checkParams refuses a query that a handler would misread or pass over.
func checkParams(r *http.Request, allowed []string) error {
	if r.URL.RawQuery == "" {
		return nil
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return code.BadRequest.Errorf("the query is malformed (%w); percent-encode its values", err)
	}
	for name, values := range query {
		if name != tokenParam && name != oauthTokenParam && !slices.Contains(allowed, name) {
			return code.BadRequest.Errorf("unknown query parameter %.40q; this route takes %s", name, cmp.Or(strings.Join(allowed, ", "), "none"))
		}
		for _, value := range values {
			if !utf8.ValidString(value) {
				return code.BadRequest.Errorf("the query parameter %s must be percent-encoded UTF-8", name)
			}
		}
	}
	return nil
}

// Params reads a request's query parameters. Each method returns a default for
// one that is absent or wrong; check [Params.Err] after the last.
type Params struct {
	url.Values
	err error
}

// Query returns the parameters of r.
func Query(r *http.Request) *Params { return &Params{Values: r.URL.Query()} }

// Err returns the first mistake that was found.
func (p *Params) Err() error { return p.err }

// Refuse records a mistake in the named parameter, unless err is nil.
func (p *Params) Refuse(name string, err error) {
	if p.err == nil && err != nil {
		p.err = code.Of(err).Errorf("query parameter %s: %v", name, err)
	}
}

// String returns a parameter that may be given once.
func (p *Params) String(name string) string {
	if len(p.Values[name]) > 1 {
		p.Refuse(name, code.BadRequest.Errorf("give it once"))
	}
	return p.Get(name)
}

// Bool returns a parameter that is true or false. Its bare name means true.
func (p *Params) Bool(name string) bool {
	if !p.Has(name) {
		return false
	}
	value, err := strconv.ParseBool(cmp.Or(p.String(name), "true"))
	if err != nil {
		p.Refuse(name, code.BadRequest.Errorf("it must be true or false"))
	}
	return value
}

// Int returns a whole number from lowest to highest.
func (p *Params) Int(name string, absent, lowest, highest int) int {
	if !p.Has(name) {
		return absent
	}
	n, err := strconv.Atoi(p.String(name))
	if err != nil || n < lowest || n > highest {
		p.Refuse(name, code.BadRequest.Errorf("it must be a whole number from %d to %d", lowest, highest))
		return absent
	}
	return n
}

// Duration returns a length of time, which needs a unit.
func (p *Params) Duration(name string, absent time.Duration) time.Duration {
	if !p.Has(name) {
		return absent
	}
	d, err := envelope.ParseDuration(p.String(name))
	p.Refuse(name, err)
	return d
}

// Cursor returns a cursor, or the zero one.
func (p *Params) Cursor(name string) hub.Cursor {
	text := p.String(name)
	if text == "" {
		return hub.Cursor{}
	}
	cursor, err := hub.ParseCursor(text)
	p.Refuse(name, err)
	return cursor
}

// Time returns a time, given as in RFC 3339 or as a duration before now.
func (p *Params) Time(name string) time.Time {
	if !p.Has(name) {
		return time.Time{}
	}
	text := strings.ReplaceAll(p.String(name), " ", "+") // an offset that was not encoded
	if ago, err := envelope.ParseDuration(text); err == nil {
		return time.Now().Add(-ago)
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		p.Refuse(name, code.BadRequest.Errorf(`it must be a time such as 2030-01-31T12:00:00Z, or how long ago, such as 15m`))
	}
	return t
}
