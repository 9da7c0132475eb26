package egress

import (
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/hub/code"
)

func allowing(t *testing.T, ranges ...string) Destinations {
	t.Helper()
	allow, err := ParseAllowed(ranges)
	if err != nil {
		t.Fatal(err)
	}
	return Destinations{Allow: allow}
}

// Check does no I/O, so none of these addresses is contacted.
func TestAddressRules(t *testing.T) {
	local := Destinations{LocalMode: func() bool { return true }}
	everything := allowing(t, "0.0.0.0/0", "::/0")
	for _, class := range []struct {
		addresses           string
		byDefault, ifOpened bool
	}{
		{"203.0.113.7 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.7 64:ff9b::203.0.113.7", true, true},
		{"127.0.0.1 127.9.9.9 ::1 10.1.2.3 172.16.0.1 192.168.1.1 100.64.0.1 198.18.0.1 fd12::1 fd12::1%eth0 fec0::1", false, true},
		{"::ffff:127.0.0.1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: ::10.0.0.1", false, true},
		{"169.254.0.1 169.254.169.254 fe80::1 fe80::1%eth0 ::ffff:169.254.0.1 64:ff9b::169.254.0.1 2002:a9fe:1::", false, false},
		{"0.0.0.0 0.1.2.3 :: 224.0.0.1 ff02::1 255.255.255.255 100.100.100.200 168.63.129.16 192.0.0.192 fd00:ec2::254 fd20:ce::254", false, false},
	} {
		for text := range strings.FieldsSeq(class.addresses) {
			addr := netip.MustParseAddr(text)
			err := Destinations{}.Check(addr)
			if (err == nil) != class.byDefault {
				t.Errorf("%s by default: %v", text, err)
			}
			if err != nil && strings.Contains(err.Error(), "--allow-destinations") != class.ifOpened {
				t.Errorf("%s: the error should name the setting only if that helps: %v", text, err)
			}
			for name, d := range map[string]Destinations{"in local mode": local, "with all ranges allowed": everything} {
				if err := d.Check(addr); (err == nil) != class.ifOpened {
					t.Errorf("%s %s: %v", text, name, err)
				}
			}
		}
	}
}

func TestAllowingARangeOpensNoOther(t *testing.T) {
	d := allowing(t, "10.1.0.0/16", "192.168.0.7")
	for host, allowed := range map[string]bool{
		"10.1.9.9": true, "10.2.0.1": false, "192.168.0.7": true, "192.168.0.8": false,
		"LOCALHOST": false, "hooks.example": true,
	} {
		if err := d.CheckHost(host); (err == nil) != allowed {
			t.Errorf("%s: %v", host, err)
		}
	}
	if _, err := ParseAllowed([]string{"intranet"}); err == nil {
		t.Error("a name was accepted as a range")
	}
}

func TestANameIsJudgedByTheAddressItResolvesTo(t *testing.T) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())

	if _, err := (Destinations{}).DialContext(t.Context(), "tcp4", "localhost:"+port); !errors.Is(err, code.Forbidden) {
		t.Errorf("by default: %v, want forbidden", err)
	}
	conn, err := allowing(t, "127.0.0.1").DialContext(t.Context(), "tcp4", "localhost:"+port)
	if err != nil {
		t.Fatalf("once allowed: %v", err)
	}
	conn.Close()
}
