package install

import (
	"context"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/internal/config"
)

// Recorded is what the files of a service say.
type Recorded struct {
	Executable string
	// Node is set for the Node tool's service.
	Node bool
	// Address is invalid for a service without a socket.
	Address netip.AddrPort
	// Sources is where the service gets its settings. It lacks the factories.
	Sources config.Sources
}

// Read parses the files of the service, and runs no program.
func (s *Service) Read() (Recorded, error) {
	d, err := s.manager.parse(s.Path)
	command := d.Command
	if len(command) > len(shellWrapper) && command[0] == shellWrapper[0] {
		command = command[len(shellWrapper):]
	}
	recorded := Recorded{Node: d.isNodeTool(), Address: d.Address, Sources: d.sources()}
	if len(command) > 0 {
		recorded.Executable = command[0]
	}
	return recorded, err
}

// State is what the manager says of a service.
type State struct {
	// Service and Socket are in systemd's words, such as "active", "inactive" and "failed".
	Service, Socket string
	Enabled         bool
	// Linger is "yes" or "no", or empty where that is unknown or does not apply.
	Linger string
	// Variables names those that the manager or a drop-in gives the service.
	Variables   []string
	SystemProxy SystemProxy
}

// Inspect changes nothing. It fails with ErrNoManager, or the error of ctx.
func (s *Service) Inspect(ctx context.Context) (State, error) {
	if err := s.manager.reach(ctx); err != nil {
		return State{}, err
	}
	state := State{Service: "inactive", Socket: "inactive", Enabled: s.manager.enabled(ctx)}
	s.manager.inspect(ctx, &state)
	return state, ctx.Err()
}

func (s systemd) inspect(ctx context.Context, state *State) {
	if states := s.states(ctx); len(states) == 2 {
		state.Socket, state.Service = states[0], states[1]
	}
	shared, _ := s.query(ctx, systemctl("show-environment")...)
	own, _ := s.query(ctx, systemctl("show", "--property=Environment", "--value", serviceUnit)...)
	for _, assignment := range slices.Concat(strings.Split(shared, "\n"), unitWords(own)) {
		if name, value, _ := strings.Cut(assignment, "="); value != "" {
			state.Variables = append(state.Variables, name)
		}
	}
	linger, _ := s.query(ctx, "loginctl", "show-user", strconv.Itoa(os.Getuid()), "--property=Linger")
	state.Linger = strings.TrimPrefix(linger, "Linger=")
}
