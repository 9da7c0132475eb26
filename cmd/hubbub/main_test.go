package main

import (
	"os"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

func TestMain(m *testing.M) { os.Exit(hubbubtest.Run(m)) }
