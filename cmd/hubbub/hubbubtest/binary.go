// Package hubbubtest runs the real hubbub binary for end-to-end tests.
//
// A test package that uses it needs
//
//	func TestMain(m *testing.M) { os.Exit(hubbubtest.Run(m)) }
package hubbubtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

var buildDir string

var build = sync.OnceValues(func() (path string, err error) {
	if buildDir, err = os.MkdirTemp("", "hubbubtest"); err != nil {
		return "", err
	}
	compile := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", buildDir, "github.com/hubbub-mq/hubbub/cmd/hubbub")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0") // as `make build` does, so that they share a cache
	if output, err := compile.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building hubbub: %w\n%s", err, output)
	}
	return exec.LookPath(filepath.Join(buildDir, "hubbub"))
})

// Run runs the tests, and then removes the binary.
func Run(m *testing.M) int {
	defer func() { _ = os.RemoveAll(buildDir) }()
	return m.Run()
}

// Binary returns the path of hubbub, which is built once per test run.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Command prepares a run of hubbub that the developer's own HUBBUB_ variables
// do not reach, and that ends with the test at the latest.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Binary(t), args...)
	cmd.Env = environment()
	return cmd
}

func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "HUBBUB_") })
}
