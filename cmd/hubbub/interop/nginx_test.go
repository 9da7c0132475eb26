//go:build interop

package interop

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

// behindNginx proxies to the hub with a bare proxy_pass, and returns a client that goes through it.
func behindNginx(t *testing.T, h *hubbubtest.Hub) *http.Client {
	dir := t.TempDir()
	socket, config := filepath.Join(dir, "s"), filepath.Join(dir, "nginx.conf")
	text := fmt.Sprintf(`daemon off; master_process off; pid pid; error_log stderr; events {}
		http {
			access_log off; client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
			server { listen unix:%s; location / { proxy_pass %s; } }
		}`, socket, h.URL)
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	nginx := exec.CommandContext(t.Context(), "nginx", "-p", dir, "-c", config, "-e", "stderr")
	nginx.Stderr = t.Output()
	if err := nginx.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = nginx.Wait() })
	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) }
	hubbubtest.Eventually(t, "nginx listens", func() bool {
		conn, err := dial(t.Context(), "", "")
		return err == nil && conn.Close() == nil
	})
	return &http.Client{Transport: &http.Transport{DialContext: dial}, Timeout: hubbubtest.Patience}
}

func TestEventsPassThroughNginxOneByOneAndResume(t *testing.T) {
	const token = "the-admin-token-behind-nginx"
	h := hubbubtest.Start(t, "--admin-token", token)
	client := behindNginx(t, h)
	publish := func(body string) {
		response, err := client.Post("http://hub.example/v1/topics/a//b?token="+token, "text/plain", strings.NewReader(body))
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("publishing: %+v, %v", response, err)
		}
		response.Body.Close()
	}
	follow := func(lastID string) *bufio.Scanner {
		r, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://hub.example/v1/topics/a/%23?token="+token, nil)
		r.Header.Set("Last-Event-ID", lastID)
		response, err := client.Do(r)
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("following: %+v, %v", response, err)
		}
		return bufio.NewScanner(response.Body)
	}
	// Were nginx buffering, a message this small would never come out.
	expect := func(lines *bufio.Scanner, body string) (id string) {
		for lines.Scan() {
			if value, ok := strings.CutPrefix(lines.Text(), "id: "); ok {
				id = value
			} else if strings.Contains(lines.Text(), `"body"`) {
				break
			}
		}
		if !strings.Contains(lines.Text(), `"topic":"a//b","body":"`+body+`"`) {
			t.Fatalf("got %q (%v), want %q", lines.Text(), lines.Err(), body)
		}
		return id
	}

	lines := follow("")
	publish("before")
	lastID := expect(lines, "before")
	h.Kill()
	h.Restart()
	publish("meanwhile")
	expect(follow(lastID), "meanwhile")
	if strings.Contains(h.Log(), token) {
		t.Error("the token is in the hub's log")
	}
}

func TestLocalModeRefusesNginx(t *testing.T) {
	response, err := behindNginx(t, hubbubtest.Start(t)).Get("http://hub.example/v1/queues")
	if err != nil || response.StatusCode != http.StatusForbidden {
		t.Fatalf("got %+v, %v", response, err)
	}
}
