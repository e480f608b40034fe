package httpclient

import (
	"net"
	"slices"
	"time"
)

const (
	// shortestSleep is more than the small corrections that a clock gets.
	shortestSleep = 2 * time.Second
	// addressesValidFor saves a busy gateway the system calls.
	addressesValidFor = time.Second
)

// machineWatch notices a sleep or a change of network. It looks only when it is
// polled, so it costs nothing while the gateway is idle.
type machineWatch struct {
	readSlept     func() time.Duration
	readAddresses func() []string

	slept       time.Duration
	addresses   []string
	addressesAt time.Time
}

func newMachineWatch() machineWatch {
	start := time.Now()
	return machineWatch{readSlept: func() time.Duration { return sleptSince(start) }, readAddresses: localAddresses}
}

// poll reports whether the machine has slept or lost an address since the last poll.
// A new address, such as a container's, breaks no connection.
func (m *machineWatch) poll() (changed bool) {
	slept := m.readSlept()
	changed = slept-m.slept >= shortestSleep
	m.slept = slept

	if !changed && time.Since(m.addressesAt) < addressesValidFor {
		return false
	}
	addresses := m.readAddresses()
	lost := slices.ContainsFunc(m.addresses, func(old string) bool { return !slices.Contains(addresses, old) })
	m.addresses = addresses
	m.addressesAt = time.Now()
	return changed || lost
}

// sleptSince compares the wall clock with the monotonic one, which stops during
// a sleep on Linux and macOS.
func sleptSince(start time.Time) time.Duration {
	now := time.Now()
	return now.Round(0).Sub(start.Round(0)) - now.Sub(start)
}

func localAddresses() []string {
	all, _ := net.InterfaceAddrs() // a sandbox may hide them, and then no change is seen
	var addresses []string
	for _, address := range all {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
			addresses = append(addresses, network.IP.String())
		}
	}
	return addresses
}
