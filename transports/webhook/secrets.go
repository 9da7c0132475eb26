package webhook

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"
)

// Hiding anything shorter would blot out ordinary words and numbers.
const minHiddenBytes = 6

// A hider blots an endpoint's secrets out of its responses, which may echo the request.
type hider struct {
	secrets [][]byte
	longest int
}

func newHider(settings *Settings, template *http.Request) hider {
	var h hider
	add := func(secret string) {
		if len(secret) >= minHiddenBytes {
			h.secrets, h.longest = append(h.secrets, []byte(secret)), max(h.longest, len(secret))
		}
	}
	addHeader := func(value string) {
		add(value)
		_, credential, _ := strings.Cut(value, " ") // as in "Bearer TOKEN"
		add(credential)
	}
	for _, secret := range settings.secrets() {
		add(strings.TrimPrefix(secret, secretPrefix))
	}
	for _, value := range settings.Headers {
		addHeader(value)
	}
	addHeader(template.Header.Get("Authorization"))
	password, _ := template.URL.User.Password()
	add(password)
	add(template.URL.RawQuery)
	for _, values := range template.URL.Query() {
		for _, value := range values {
			add(value)
		}
	}
	return h
}

func (h hider) hide(text []byte) {
	for _, secret := range h.secrets {
		if bytes.Contains(text, secret) {
			copy(text, bytes.ReplaceAll(text, secret, bytes.Repeat([]byte("*"), len(secret))))
		}
	}
}

// shownURL returns a URL without its user, password and query, where credentials travel.
func shownURL(text string) string {
	address, err := url.Parse(text)
	if err != nil {
		return ""
	}
	if address.User != nil {
		address.User = url.User("hidden")
	}
	if address.RawQuery != "" {
		address.RawQuery = "hidden"
	}
	return address.String()
}
