package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/demo"
	"github.com/hubbub-mq/hubbub/cmd/hubbub/server"
)

type demoCmd struct {
	HTTP string `default:"127.0.0.1:8080" placeholder:"HOST:PORT" help:"Where to serve HTTP and the console."`
	MQTT string `default:"127.0.0.1:1883" placeholder:"HOST:PORT" help:"Where to serve MQTT."`
}

func (cmd *demoCmd) Run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "hubbub-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	config := server.DefaultConfig()
	config.Data, config.HTTP, config.MQTT = dir, cmd.HTTP, cmd.MQTT
	config.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	if config.NeedsStoredKey() {
		return errors.New("the demo has no credentials, so it listens only on loopback; give --http and --mqtt as 127.0.0.1:PORT")
	}
	s, err := server.Start(ctx, config)
	if err != nil {
		return new(configFile).locate(err)
	}
	err = demo.Run(ctx, s.URL("http"), s.URL("mqtt"), func(page string) {
		fmt.Print(welcome(s, config))
		fmt.Printf("\nOpen the console at %s and a live page at %s\nCtrl-C ends the demo and deletes its data.\n", s.URL("http"), page)
	})
	return errors.Join(err, s.Close())
}
