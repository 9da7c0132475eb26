package websocket_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"testing"

	gorilla "github.com/gorilla/websocket"
)

func TestAnOfferToCompressIsAcceptedOnlyAsRFC7692Allows(t *testing.T) {
	target, err := url.Parse(start(t, setup{}).url)
	must(t, err)
	for offer, want := range map[string]bool{
		"permessage-deflate":                         true,
		"permessage-deflate; client_max_window_bits": true,
		`permessage-deflate; client_max_window_bits = "10"; server_no_context_takeover`: true,
		"permessage-deflate; server_max_window_bits=10, permessage-deflate":             true,
		"broken;;, permessage-deflate":                                                  true, // gorilla stops reading at the fault
		"x-webkit-deflate-frame":                                                        false,
		"permessage-deflate; server_max_window_bits=10":                                 false,
		"permessage-deflate; level=9":                                                   false,
		"permessage-deflate; client_max_window_bits=16":                                 false,
		"permessage-deflate; client_no_context_takeover=1":                              false,
		"permessage-deflate; client_max_window_bits; client_max_window_bits=9":          false,
	} {
		// Gorilla's dialer would not let us word the offer.
		conn, err := net.Dial("tcp", target.Host)
		must(t, err)
		_, err = fmt.Fprintf(conn, "GET /v1/ws?compress=true HTTP/1.1\r\nHost: %s\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"+
			"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Extensions: %s\r\n\r\n", target.Host, offer)
		must(t, err)
		answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
		must(t, err)
		if got := answer.Header.Get("Sec-WebSocket-Extensions"); answer.StatusCode != http.StatusSwitchingProtocols || (got != "") != want {
			t.Errorf("%s: got %s with %q", offer, answer.Status, got)
		}
		must(t, answer.Body.Close())
		must(t, conn.Close())
	}
}

func TestAFrameThatDoesNotInflateClosesWith1007(t *testing.T) {
	c := start(t, setup{}).dial("?compress=true")
	_, err := c.NetConn().Write([]byte("\xC1\x81\x00\x00\x00\x00\x07")) // a block of the reserved type
	must(t, err)
	c.wantClose(gorilla.CloseInvalidFramePayloadData)
}
