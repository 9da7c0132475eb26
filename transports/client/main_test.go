package client_test

import (
	"context"
	"log/slog"
	"os"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/server"
)

// hubURL is the address of the hub that the tests and examples share.
var hubURL string

func TestMain(m *testing.M) {
	config := server.DefaultConfig()
	config.Data = must(os.MkdirTemp("", "hubbub-client"))
	defer os.RemoveAll(config.Data)
	config.HTTP, config.MQTT, config.Logger = "127.0.0.1:0", "off", slog.New(slog.DiscardHandler)

	hub := must(server.Start(context.Background(), config))
	defer hub.Close()
	hubURL = hub.URL("http")
	m.Run()
}
