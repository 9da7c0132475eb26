package durability

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

func freeBytes(dir string) (int64, error) {
	var free uint64
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	}
	if err != nil {
		return 0, fmt.Errorf("measure the free space in %s: %w", dir, err)
	}
	return int64(free), nil
}

// syncPath flushes a file to disk. Windows cannot flush a directory.
func syncPath(path string) error {
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// unlinked reports whether a file is known to have no name left.
func unlinked(fs.FileInfo) bool { return false }
