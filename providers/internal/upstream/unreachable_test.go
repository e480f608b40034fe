package upstream

import (
	"net"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestNoRouteOnAMacsLANNamesLocalNetworkPrivacy(t *testing.T) {
	dial := func(ip string, errno syscall.Errno) error {
		return &net.OpError{Op: "dial", Addr: &net.TCPAddr{IP: net.ParseIP(ip)}, Err: os.NewSyscallError("connect", errno)}
	}
	for _, c := range []struct {
		goos  string
		cause error
		want  bool
	}{
		{"darwin", dial("192.168.1.5", syscall.EHOSTUNREACH), true},
		{"darwin", dial("fe80::1", syscall.EHOSTUNREACH), true},
		{"darwin", &net.OpError{Op: "proxyconnect", Err: dial("10.0.0.1", syscall.EHOSTUNREACH)}, true},
		{"darwin", dial("192.168.1.5", syscall.ECONNREFUSED), false},
		{"darwin", dial("203.0.113.1", syscall.EHOSTUNREACH), false},
		{"linux", dial("192.168.1.5", syscall.EHOSTUNREACH), false},
	} {
		hint := unreachableHint(&url.Error{Op: "Post", Err: c.cause}, c.goos)
		if strings.Contains(hint, "Local Network") != c.want {
			t.Errorf("on %s, the hint for %q is %q", c.goos, c.cause, hint)
		}
	}
}
