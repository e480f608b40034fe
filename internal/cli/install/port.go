package install

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"

	"github.com/xadapter/x-adapter/providers"
)

// checkFree says why the address cannot be listened on, which neither manager does.
func checkFree(address netip.AddrPort) error {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return &providers.Error{
			Code: "port_in_use", Message: fmt.Sprintf("another program listens on %s", address),
			Hint: "stop it, or choose another port: x-adapter install-service --port N", Err: err,
		}
	case err != nil:
		return &providers.Error{Code: "listen_failed", Message: err.Error(), Hint: "check server.host and server.port", Err: err}
	}
	return listener.Close()
}
