package rest

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
)

const leaveLocalMode = "to allow it, give the hub a credential, such as --admin-token"

// proxyHeaders are in canonical form.
var proxyHeaders = []string{
	"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip", "Cf-Connecting-Ip",
}

// Auth returns the authenticator that the router asks.
func (rt *Router) Auth() *access.Authenticator { return rt.config.Auth }

// Authenticate returns the identity that r's credentials prove.
func (rt *Router) Authenticate(r *http.Request) (*access.Identity, error) {
	return rt.config.Auth.Authenticate(r.Context(), Credentials(r))
}

// Credentials returns what r presents: a bearer token, a name and password,
// a token in the query, or a client certificate.
func Credentials(r *http.Request) access.Credentials {
	c := access.Credentials{RemoteAddr: r.RemoteAddr}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		c.Token = strings.TrimSpace(token)
	} else if name, password, ok := r.BasicAuth(); ok {
		c.Username, c.Password = name, password
	} else if r.URL.RawQuery != "" {
		query := r.URL.Query()
		c.Token = cmp.Or(query.Get(tokenParam), query.Get(oauthTokenParam))
	}
	// A browser shows its certificate on behalf of any page, not just ours.
	if r.TLS != nil && len(r.TLS.VerifiedChains) > 0 && !fromOtherOrigin(r) {
		c.Certificate = r.TLS.VerifiedChains[0][0]
	}
	return c
}

// admit decides whether a request may be looked at, whoever sends it.
func (rt *Router) admit(r *http.Request) error {
	if fromOtherOrigin(r) && !rt.cors.OriginAllowed(r) {
		return code.Forbidden.Errorf("pages from %.100q may not use this hub; add that origin to its configuration", r.Header.Get("Origin"))
	}
	if rt.config.Auth.LocalMode() {
		return checkLocal(r)
	}
	return nil
}

// checkLocal refuses the ways in which strangers reach a loopback port:
// through the user's browser, and through a proxy.
func checkLocal(r *http.Request) error {
	if r.Host != "" && !isLoopback(&url.URL{Host: r.Host}) {
		return code.Forbidden.Errorf("in local mode the hub answers only as localhost, not as %.100q; %s", r.Host, leaveLocalMode)
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		if page, err := url.Parse(origin); err != nil || !isLoopback(page) {
			return code.Forbidden.Errorf("in local mode the hub serves only pages from localhost, not from %.100q; %s", origin, leaveLocalMode)
		}
	} else if r.Header.Get("Sec-Fetch-Site") == "cross-site" && r.Header.Get("Sec-Fetch-Dest") != "document" && strings.HasPrefix(r.URL.Path, apiPrefix) {
		// An image or a frame is fetched without naming the page that asked.
		return code.Forbidden.Errorf("in local mode another site may not embed the API; %s", leaveLocalMode)
	}
	for _, name := range proxyHeaders {
		if r.Header[name] != nil {
			return code.Forbidden.Errorf("in local mode the hub refuses a request that came through a proxy (it has the header %s); %s", name, leaveLocalMode)
		}
	}
	// A bare proxy_pass in nginx adds none of those headers, but speaks like this.
	if !r.ProtoAtLeast(1, 1) && strings.EqualFold(r.Header.Get("Connection"), "close") {
		return code.Forbidden.Errorf("in local mode the hub refuses a request that came through a proxy (it is HTTP/1.0 with Connection: close); %s", leaveLocalMode)
	}
	return nil
}

func isLoopback(u *url.URL) bool {
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	return access.Loopback(host) || strings.HasSuffix(host, ".localhost") // browsers resolve those themselves
}

func fromOtherOrigin(r *http.Request) bool {
	if r.Header.Get("Sec-Fetch-Site") == "same-origin" {
		return false // true also behind a proxy that changes Host
	}
	origin := r.Header.Get("Origin")
	_, host, _ := strings.Cut(origin, "://")
	return origin != "" && host != r.Host
}
