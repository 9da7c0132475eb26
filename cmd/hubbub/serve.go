package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/server"
)

type serveCmd struct {
	Settings settings `embed:""`
}

func (serveCmd) Help() string {
	return "Each flag is also an environment variable and a key in the --config file; a flag outweighs the environment, and that the file."
}

func (cmd *serveCmd) Run(ctx context.Context, command *kong.Context) error {
	file, err := cmd.Settings.load(ctx, command)
	if err != nil {
		return err
	}
	config := cmd.Settings.Server
	config.Logger = cmd.Settings.logger()
	s, err := server.Start(ctx, config)
	if err != nil {
		if ctx.Err() != nil {
			return nil // stopped on request
		}
		return file.locate(err)
	}
	fmt.Print(welcome(s, config))

	select {
	case <-ctx.Done():
		config.Logger.Info("stopping")
	case <-s.Done():
	}
	return s.Close()
}

func (s *settings) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: s.LogLevel}
	if s.LogJSON {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

// welcome says where to connect. Programs that start a hub on port 0 read their ports from it.
func welcome(s *server.Server, config server.Config) string {
	var text strings.Builder
	line := func(label, value string) { fmt.Fprintf(&text, "  %-10s %s\n", label, value) }
	text.WriteString("\n")
	for _, scheme := range []string{"http", "https"} {
		if url := s.URL(scheme); url != "" {
			line("HTTP", url)
			line("Console", url+"/")
			line("WebSocket", "ws"+strings.TrimPrefix(url, "http")+"/v1/ws")
		}
	}
	for _, scheme := range []string{"mqtt", "mqtts"} {
		if url := s.URL(scheme); url != "" {
			line("MQTT", url)
		}
	}
	line("Data", config.Data)
	if !s.LocalMode() {
		line("Access", "by credential or configured grant")
	} else {
		line("Access", "local mode: open to programs on this machine, and to nothing else")
		if url := s.URL("http"); url != "" {
			line("Listen", "curl -N "+url+"/v1/topics/hello")
			line("Publish", "curl -d world "+url+"/v1/topics/hello")
		}
	}
	fmt.Fprintf(&text, "\nhubbub %s is ready.\n", server.Version())
	return text.String()
}
