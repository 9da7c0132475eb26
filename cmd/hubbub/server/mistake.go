package server

import (
	"errors"
	"fmt"
	"strings"
)

// A Mistake is what is wrong with one setting.
type Mistake struct {
	Setting string // as the flag is spelled, or "queues", "channels" or "bridges"
	Name    string // which of the declarations
	Err     error
}

func (m Mistake) Error() string {
	if m.Name != "" {
		return fmt.Sprintf("%s: %s: %v", m.Setting, m.Name, m.Err)
	}
	return fmt.Sprintf("%s: %v", m.Setting, m.Err)
}

// Mistakes is the error for a bad [Config].
type Mistakes []Mistake

func (ms Mistakes) Error() string {
	lines := make([]string, len(ms))
	for i, m := range ms {
		lines[i] = m.Error()
	}
	return strings.Join(lines, "\n")
}

func (ms *Mistakes) add(setting string, err error) {
	if err != nil {
		*ms = append(*ms, Mistake{Setting: setting, Err: err})
	}
}

func (ms *Mistakes) unless(fine bool, setting, advice string) {
	if !fine {
		ms.add(setting, errors.New(advice))
	}
}

func (ms Mistakes) orNil() error {
	if len(ms) == 0 {
		return nil
	}
	return ms
}
