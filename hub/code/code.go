// Package code names the ways in which a request to the hub can fail.
//
// An error wraps one [Code] and goes on to say what to do. Each transport
// finds the code with [Of] and maps it to its protocol in one table.
package code

import (
	"errors"
	"fmt"
)

// A Code names a failure. Clients match on it, so it is never renamed.
type Code string

// The failures that the hub reports.
const (
	BadRequest     Code = "bad_request"     // malformed, or a value out of range
	BadTopic       Code = "bad_topic"       // not a valid topic or filter
	BadCursor      Code = "bad_cursor"      // not a cursor
	BadReceipt     Code = "bad_receipt"     // not a receipt that this hub gave out
	InvalidMessage Code = "invalid_message" // breaks the rules of a channel
	TooLarge       Code = "too_large"       // past a limit of size or count
	Unauthorized   Code = "unauthorized"    // no credential, or one that is wrong, expired or revoked
	Forbidden      Code = "forbidden"       // the credential does not grant this
	NotFound       Code = "not_found"
	UnknownQueue   Code = "unknown_queue"
	Conflict       Code = "conflict"     // the state is not as the request assumed
	LeaseLost      Code = "lease_lost"   // the message has gone to someone else
	TakenOver      Code = "taken_over"   // a newer connection holds the session
	Disconnected   Code = "disconnected" // by an admin
	Gap            Code = "gap"          // the history no longer reaches back that far
	QueueFull      Code = "queue_full"
	StoreFull      Code = "store_full"
	LimitReached   Code = "limit_reached" // too many connections, subscriptions or requests
	Timeout        Code = "timeout"
	Unavailable    Code = "unavailable"     // nothing was stored; try again
	OutcomeUnknown Code = "outcome_unknown" // it may have been stored; repeat it under the same id
	Internal       Code = "internal"
)

func (c Code) Error() string { return string(c) }

// Errorf returns an error that wraps c and reads as the formatted text alone.
func (c Code) Errorf(format string, args ...any) error {
	return &failure{c, fmt.Errorf(format, args...)}
}

// Of returns the code that err wraps, or [Internal] if it wraps none.
func Of(err error) Code {
	if c, ok := errors.AsType[Code](err); ok {
		return c
	}
	return Internal
}

type failure struct {
	code   Code
	detail error
}

func (f *failure) Error() string   { return f.detail.Error() }
func (f *failure) Unwrap() []error { return []error{f.code, f.detail} }
