//go:build interop

// Package interop tests the hub against programs that others wrote.
package interop

import (
	"os"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

func TestMain(m *testing.M) { os.Exit(hubbubtest.Run(m)) }
