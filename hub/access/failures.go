package access

import (
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// maxCulprits bounds the memory that failed logins take; the quietest is forgotten first.
const maxCulprits = 1 << 16

// failures gives each culprit an allowance of failed logins that refills over a minute.
type failures struct {
	perMinute  int
	allowances *lru.Cache[culprit, *rate.Limiter]
}

type culprit struct {
	network netip.Prefix
	target  string
}

func newFailures(perMinute int) *failures {
	allowances, _ := lru.New[culprit, *rate.Limiter](maxCulprits) // fails only for a size below 1
	return &failures{perMinute, allowances}
}

func (f *failures) exhausted(remoteAddr, target string) bool {
	allowance, found := f.allowances.Get(culprit{networkOf(remoteAddr), target})
	return found && allowance.Tokens() < 1
}

// count records a failure, and reports whether it was within the allowance.
func (f *failures) count(remoteAddr, target string) bool {
	allowance := rate.NewLimiter(rate.Every(time.Minute/time.Duration(f.perMinute)), f.perMinute)
	if earlier, found, _ := f.allowances.PeekOrAdd(culprit{networkOf(remoteAddr), target}, allowance); found {
		allowance = earlier
	}
	return allowance.Allow()
}

func (f *failures) refusal() error {
	return code.LimitReached.Errorf("too many failed logins from this address: the limit is %d a minute (max-failed-logins); check the credential and wait", f.perMinute)
}

// networkOf takes an IPv6 /64 for one address, since one host usually has all of it.
func networkOf(remoteAddr string) netip.Prefix {
	remote, _ := netip.ParseAddrPort(remoteAddr) // clients without an IP address count as one
	addr := remote.Addr().Unmap()
	network, _ := addr.Prefix(min(addr.BitLen(), 64))
	return network
}
