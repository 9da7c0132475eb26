package server_test

import (
	"errors"
	"log/slog"
	"net"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/cmd/hubbub/server"
)

func testConfig(t *testing.T) server.Config {
	config := server.DefaultConfig()
	config.Data, config.HTTP, config.MQTT = t.TempDir(), "127.0.0.1:0", "127.0.0.1:0"
	config.Logger = slog.New(slog.DiscardHandler)
	return config
}

func start(t *testing.T, config server.Config) *server.Server {
	t.Helper()
	s, err := server.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func TestFailedStartReleasesTheDirectory(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	config := testConfig(t)
	config.MQTT = taken.Addr().String()
	_, err = server.Start(t.Context(), config)
	if mistakes, ok := errors.AsType[server.Mistakes](err); !ok || mistakes[0].Setting != "mqtt" {
		t.Fatalf("got %v, want a mistake in mqtt", err)
	}

	config.MQTT = "off"
	s := start(t, config)
	hubbubtest.Client{T: t, URL: s.URL("http")}.Must("GET", "/readyz", "", nil)
	if url := s.URL("mqtt"); url != "" {
		t.Errorf("MQTT is at %s", url)
	}
}

func TestOnlyLoopbackNeedsNoCredential(t *testing.T) {
	for address, exposed := range map[string]bool{
		"127.0.0.1:1": false, "127.8.8.8:1": false, "[::1]:1": false, "localhost:1": false, "off": false,
		":1": true, "0.0.0.0:1": true, "[::]:1": true, "192.0.2.1:1": true, "hub.example:1": true,
	} {
		config := testConfig(t)
		config.HTTP = address
		if config.NeedsStoredKey() != exposed {
			t.Errorf("%s: exposed should be %v", address, exposed)
		}
		if config.AdminToken = adminToken; config.NeedsStoredKey() {
			t.Errorf("%s: an admin token should do", address)
		}
	}
}
