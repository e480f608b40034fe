package upstream

import (
	"errors"
	"net"
	"syscall"
)

// unreachableHint is the remedy for a request that got no reply.
func unreachableHint(err error, goos string) string {
	const usual = "check that it is up, and the [network] proxy if you use one"
	if goos == "darwin" && lacksRouteOnLAN(err) {
		// From macOS 15 on, this is also how a background job is denied the local network.
		return "allow x-adapter in System Settings > Privacy & Security > Local Network, or " + usual
	}
	return usual
}

func lacksRouteOnLAN(err error) bool {
	if !errors.Is(err, syscall.EHOSTUNREACH) {
		return false
	}
	dial, ok := errors.AsType[*net.OpError](err)
	if !ok {
		return false
	}
	address, ok := dial.Addr.(*net.TCPAddr)
	if !ok {
		return lacksRouteOnLAN(dial.Err) // the error for a proxy wraps the one that has the address
	}
	return address.IP.IsPrivate() || address.IP.IsLinkLocalUnicast()
}
