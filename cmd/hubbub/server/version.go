package server

import (
	"cmp"
	"runtime/debug"
)

// Version returns the version of the hubbub module in this program.
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(build.Deps, &build.Main) {
			if module.Path == "github.com/hubbub-mq/hubbub" {
				return cmp.Or(module.Version, "(devel)")
			}
		}
	}
	return "(devel)"
}
