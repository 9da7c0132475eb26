package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/server"
)

// settings are all that flags, the environment and the file can say about a hub.
type settings struct {
	File   string        `name:"config" placeholder:"FILE" help:"YAML file of settings, queues, channels and bridges."`
	Server server.Config `embed:""`

	LogLevel slog.Level `group:"Logging" default:"info" help:"Least level to log: debug, info, warn or error."`
	LogJSON  bool       `group:"Logging" name:"log-json" help:"Log JSON in place of text."`
}

// bindSettingsToEnvironment gives each setting its HUBBUB_ variable. Other
// commands' flags get none, so that no stray variable changes what they do.
func bindSettingsToEnvironment(parser *kong.Kong) error {
	for _, command := range parser.Model.Leaves(false) {
		switch command.Target.Interface().(type) {
		case serveCmd, configCheckCmd:
			for _, flag := range command.Flags {
				flag.Envs = []string{"HUBBUB_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))}
				flag.Tag.Envs = flag.Envs
			}
		}
	}
	return nil
}

// load takes from the file what flags and the environment have left open, and
// reports all mistakes at once.
func (s *settings) load(ctx context.Context, command *kong.Context) (*configFile, error) {
	file, err := readConfigFile(s.File)
	if err != nil {
		return nil, err
	}
	outweighed := func(flag *kong.Flag) bool {
		return os.Getenv(flag.Envs[0]) != "" || slices.ContainsFunc(command.Path, func(p *kong.Path) bool { return p.Flag == flag })
	}
	mistakes := file.apply(command.Selected().Flags, outweighed, &s.Server)
	err = s.Server.Check(ctx)
	if more, ok := errors.AsType[server.Mistakes](err); ok {
		mistakes = append(mistakes, more...)
	}
	if len(mistakes) > 0 {
		err = mistakes
	}
	return file, file.locate(err)
}

type configCmd struct {
	Check configCheckCmd `cmd:"" help:"Name the line of each mistake in a configuration, without starting a hub."`
}

type configCheckCmd struct {
	Path     string   `arg:"" optional:"" name:"file" help:"The same as --config."`
	Settings settings `embed:""`
}

func (cmd *configCheckCmd) Run(ctx context.Context, command *kong.Context) error {
	if cmd.Path != "" {
		cmd.Settings.File = cmd.Path
	}
	if cmd.Settings.File == "" {
		return errors.New("name the file to check: hubbub config check hubbub.yaml")
	}
	if _, err := cmd.Settings.load(ctx, command); err != nil {
		return err
	}
	config := &cmd.Settings.Server
	fmt.Printf("%s is valid. Queues: %d, channels: %d, bridges: %d.\n", cmd.Settings.File, len(config.Queues), len(config.Channels), len(config.Bridges))
	if config.NeedsStoredKey() {
		fmt.Println("It listens beyond loopback and names no credential, so the hub will start only if it has a stored key.")
	}
	return nil
}
