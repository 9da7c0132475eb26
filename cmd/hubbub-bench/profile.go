//go:build linux

package main

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hubbub-mq/hubbub/cmd/hubbub-bench/load"
)

// profiled wraps a trial so that hubbub's CPU profile, from the start of the timed part, is written to path.
func profiled(use func(load.Target) error, path string, length time.Duration) func(load.Target) error {
	return func(target load.Target) error {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		var fetching errgroup.Group
		target.OnMeasure = func() {
			fetching.Go(func() error {
				profile, err := target.Profile(length)
				if err != nil {
					return err
				}
				return os.WriteFile(path, profile, 0o644)
			})
		}
		return errors.Join(use(target), fetching.Wait())
	}
}
