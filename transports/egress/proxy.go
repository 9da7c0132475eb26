package egress

import (
	"context"
	"net"
	"net/netip"
	"regexp"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// endsInNumber matches the hosts that the URL standard reads as IPv4, such as 127.1 and 0x7f000001.
var endsInNumber = regexp.MustCompile(`(?i)(^|\.)(\d+|0x[0-9a-f]*)\.?$`)

// DialProxy connects to a proxy that will be asked for host. The operator chose
// the proxy, so its own address is not checked.
//
// The proxy resolves host, and the hub cannot see to what. So host is refused
// if it leads to a forbidden address here, and is left to the proxy's own rules
// if it does not resolve here, as is usual behind one.
func (d Destinations) DialProxy(ctx context.Context, proxyAddress, host string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err := d.checkProxied(ctx, net.DefaultResolver.LookupNetIP, host); err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, "tcp", proxyAddress)
}

func (d Destinations) checkProxied(ctx context.Context, lookup func(ctx context.Context, network, host string) ([]netip.Addr, error), host string) error {
	if addr, err := netip.ParseAddr(host); err == nil {
		return d.Check(addr)
	}
	if endsInNumber.MatchString(host) {
		return code.Forbidden.Errorf("a proxy could read the host %.100q as an address; write it in the form 192.0.2.1", host)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout/5) // a firewall may swallow the query
	defer cancel()
	addrs, _ := lookup(ctx, "ip", host)
	for _, addr := range addrs {
		if err := d.Check(addr); err != nil {
			return err
		}
	}
	return nil
}
