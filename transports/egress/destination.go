// Package egress holds what the hub's outbound adapters, webhooks and bridges,
// have in common: which addresses they may connect to, and when to stop trying
// one that keeps failing.
package egress

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
)

const connectTimeout = 10 * time.Second

var (
	// No setting opens these: they name no single host, or they are where
	// clouds hand out a machine's credentials.
	barred = prefixes("0.0.0.0/8", "240.0.0.0/4",
		"100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32", "fd00:ec2::254/128", "fd20:ce::254/128", "fd00:c1::a9fe:a9fe/128")

	// These are as internal as the ranges that [netip.Addr.IsPrivate] knows:
	// carrier NAT, protocol assignments, benchmarking, IPv4-compatible, local
	// NAT64, Teredo and site-local.
	internal = prefixes("100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "::/96", "64:ff9b:1::/48", "2001::/32", "fec0::/10")

	nat64     = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour = netip.MustParsePrefix("2002::/16")
)

// Destinations says where the hub may connect. The zero value allows public addresses only.
type Destinations struct {
	// Allow lists the loopback and private ranges that are open all the same.
	Allow []netip.Prefix
	// LocalMode, if set, reports whether all loopback and private addresses are open.
	LocalMode func() bool
}

// ParseAllowed reads addresses and CIDR ranges for [Destinations.Allow].
func ParseAllowed(ranges []string) ([]netip.Prefix, error) {
	var allowed []netip.Prefix
	for _, text := range ranges {
		if addr, err := netip.ParseAddr(text); err == nil {
			allowed = append(allowed, netip.PrefixFrom(addr, addr.BitLen()))
			continue
		}
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return nil, fmt.Errorf("--allow-destinations: %q is neither an IP address nor a range such as 10.0.0.0/8", text)
		}
		allowed = append(allowed, prefix)
	}
	return allowed, nil
}

// Check returns a [code.Forbidden] error if the hub may not connect to addr.
func (d Destinations) Check(addr netip.Addr) error {
	addr = reached(addr)
	switch {
	case !addr.IsValid(), addr.IsUnspecified(), addr.IsLinkLocalUnicast(), addr.IsMulticast(), within(barred, addr):
		return code.Forbidden.Errorf("%s is a link-local, multicast or reserved address, to which the hub never connects", addr)
	case !addr.IsLoopback() && !addr.IsPrivate() && !within(internal, addr):
		return nil
	case within(d.Allow, addr), d.LocalMode != nil && d.LocalMode():
		return nil
	}
	return code.Forbidden.Errorf("%s is a loopback or private address; to allow it, start the hub with --allow-destinations %s", addr, addr)
}

// CheckHost gives an early answer for a URL's host where that takes no lookup.
// A name can resolve differently each time, so only [Destinations.DialContext] has the last word.
func (d Destinations) CheckHost(host string) error {
	if addr, err := netip.ParseAddr(host); err == nil {
		return d.Check(addr)
	}
	if strings.EqualFold(host, "localhost") && d.Check(netip.IPv6Loopback()) != nil {
		return d.Check(netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	}
	return nil
}

// DialContext connects like a [net.Dialer], checking each address after it is
// resolved and before a packet is sent. For a proxy, use [Destinations.DialProxy].
func (d Destinations) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{
		Timeout: connectTimeout,
		Control: func(_, resolved string, _ syscall.RawConn) error {
			to, err := netip.ParseAddrPort(resolved)
			if err != nil {
				return err
			}
			return d.Check(to.Addr())
		},
	}
	return dialer.DialContext(ctx, network, address)
}

// reached returns the IPv4 address that an IPv6 one stands for, if it does.
func reached(addr netip.Addr) netip.Addr {
	addr = addr.WithZone("").Unmap()
	switch b := addr.As16(); {
	case nat64.Contains(addr):
		return netip.AddrFrom4([4]byte(b[12:]))
	case sixToFour.Contains(addr):
		return netip.AddrFrom4([4]byte(b[2:6]))
	}
	return addr
}

func within(ranges []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
}

func prefixes(ranges ...string) []netip.Prefix {
	parsed := make([]netip.Prefix, len(ranges))
	for i, text := range ranges {
		parsed[i] = netip.MustParsePrefix(text)
	}
	return parsed
}
