package server_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/server"
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/message"
)

// A program can run a hub inside itself, and use it with no network in between.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "hubbub")
	check(err)
	defer os.RemoveAll(dir)

	config := server.DefaultConfig()
	config.Data, config.HTTP, config.MQTT = dir, "127.0.0.1:0", "off"
	config.Queues = server.Declarations{"billing": []byte(`{"topics": ["orders/#"]}`)}
	config.Logger = slog.New(slog.DiscardHandler)
	s, err := server.Start(ctx, config)
	check(err)
	defer func() { check(s.Close()) }()

	conn, err := s.Hub().Connect(hub.ConnOptions{Identity: access.Local()})
	check(err)
	defer conn.Close()
	conn.Publish(&message.Message{Topic: "orders/17", Body: []byte("paid")}, nil)
	leased, err := conn.Receive(ctx, "billing", hub.ReceiveOptions{Max: 1, Wait: time.Minute})
	check(err)
	fmt.Printf("%s: %s\n", leased[0].Topic, leased[0].Body)
	// Output: orders/17: paid
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
