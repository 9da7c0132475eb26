// Package web holds what the hub serves to browsers, embedded in the binary.
package web

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"net/http"
	"time"
)

//go:embed hubbub.js
var client []byte

// Client returns the handler for /hubbub.js.
func Client() http.Handler {
	etag := fmt.Sprintf(`"%x"`, sha256.Sum256(client))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Type", "text/javascript; charset=utf-8")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Access-Control-Allow-Origin", "*") // a module from another origin is fetched with CORS
		h.Set("Cache-Control", "no-cache")        // ask each time, so that an upgrade reaches every page
		h.Set("ETag", etag)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(client))
	})
}
