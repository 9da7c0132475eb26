package main

import (
	"fmt"
	"runtime"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/server"
)

type versionCmd struct{}

func (versionCmd) Run() error {
	_, err := fmt.Printf("hubbub %s (%s, %s/%s)\n", server.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
