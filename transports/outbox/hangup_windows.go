package outbox

import (
	"errors"
	"syscall"
)

// hungUp reports whether a write failed because the peer has closed the connection.
func hungUp(err error) bool {
	return errors.Is(err, syscall.WSAECONNRESET) || errors.Is(err, syscall.WSAECONNABORTED)
}
