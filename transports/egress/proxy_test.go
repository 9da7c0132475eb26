package egress

import (
	"context"
	"errors"
	"net/netip"
	"testing"
)

// The resolver is made up, so nothing is contacted.
func TestAProxyIsNotAskedForAForbiddenHost(t *testing.T) {
	names := map[string][]netip.Addr{
		"public.test": {netip.MustParseAddr("203.0.113.7")},
		"listed.test": {netip.MustParseAddr("::ffff:10.1.0.1")},
		"mixed.test":  {netip.MustParseAddr("203.0.113.7"), netip.MustParseAddr("10.2.0.1")},
	}
	lookup := func(_ context.Context, _, host string) ([]netip.Addr, error) {
		if names[host] == nil {
			return nil, errors.New("no such host")
		}
		return names[host], nil
	}
	for host, allowed := range map[string]bool{
		"public.test": true, "listed.test": true, "unknown.test": true, "7.x0": true, "203.0.113.7": true,
		"mixed.test": false, "10.2.0.1": false, "10.2.0.1.": false, "127.1": false, "2130706433": false, "0X7F000001": false,
	} {
		if err := allowing(t, "10.1.0.0/16").checkProxied(t.Context(), lookup, host); (err == nil) != allowed {
			t.Errorf("%s: %v", host, err)
		}
	}
}
