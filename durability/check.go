package durability

import (
	"context"
	"fmt"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/store"
)

// A Report says what a data directory holds, and what it should hold but does not.
type Report struct {
	Dir   string `json:"dir"`
	Node  string `json:"node,omitempty"` // empty for a single node
	Epoch uint64 `json:"epoch,string"`
	Bytes int64  `json:"bytes"`

	// The frames that it should hold, 1 and 0 if none, and those that it does not hold whole.
	First   uint64 `json:"first"`
	Last    uint64 `json:"last"`
	Missing []Span `json:"missing,omitempty"`

	Checkpoints []store.Checkpoint `json:"-"`                  // those that are whole, newest first
	Problems    []string           `json:"problems,omitempty"` // none if the store is sound
}

// Damage returns a [*DamageError] if the report has problems.
func (r *Report) Damage() error {
	if len(r.Problems) == 0 {
		return nil
	}
	return r.damaged(r.Problems...)
}

func (r *Report) damaged(problems ...string) error {
	return &DamageError{Dir: r.Dir, Replica: r.Node != "", Problems: problems}
}

// A DamageError says what a store has lost and what to do. It matches [store.ErrDamaged].
type DamageError struct {
	Dir      string
	Replica  bool // the store is one node of a cluster
	Problems []string
}

func (e *DamageError) Error() string {
	const shown = 5
	problems := strings.Join(e.Problems[:min(len(e.Problems), shown)], "; ")
	if more := len(e.Problems) - shown; more > 0 {
		problems += fmt.Sprintf("; and %d more", more)
	}
	return fmt.Sprintf("the store in %s is damaged: %s. `hubbub check` lists the damage. %s", e.Dir, problems, remedy(e.Replica))
}

// Remedy says what to do about the problems.
func (r *Report) Remedy() string { return remedy(r.Node != "") }

func remedy(replica bool) string {
	if replica {
		return "If the other nodes are sound, move this directory away and start the node again: it catches up from them"
	}
	return "Salvage the rest into a new directory with `hubbub repair`, or go back to a backup with `hubbub restore`"
}

// Unwrap returns [store.ErrDamaged].
func (*DamageError) Unwrap() error { return store.ErrDamaged }

// Check verifies every byte of a stopped store, and changes nothing. The error
// says why it could not; damage is in the report.
func Check(ctx context.Context, dir string) (*Report, error) {
	salvage, err := OpenSalvage(ctx, dir)
	if err != nil {
		return nil, err
	}
	return &salvage.Report, salvage.Close()
}
