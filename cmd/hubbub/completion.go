package main

import (
	"embed"
	"os"
)

// Each script runs hubbub with COMP_LINE set, which kongplete answers in main.
//
//go:embed completion
var completionScripts embed.FS

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCmd) Help() string {
	return `Add the line for your shell to its start-up file:

	source <(hubbub completion bash)
	source <(hubbub completion zsh)     # after compinit
	hubbub completion fish | source`
}

func (cmd *completionCmd) Run() error {
	script, err := completionScripts.ReadFile("completion/" + cmd.Shell)
	if err == nil {
		_, err = os.Stdout.Write(script)
	}
	return err
}
