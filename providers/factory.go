package providers

import (
	"log/slog"
	"net/http"
	"sync"
)

// Factory makes the providers of one type. Build one with NewFactory.
type Factory struct {
	// Type is the word that selects this factory in [providers.<id>] type = "…".
	Type string
	// Implicit makes exactly one provider exist, with Type as its ID, whether or
	// not the configuration mentions it.
	Implicit bool
	// Defaults returns a pointer to a new settings struct.
	Defaults func() any
	// Open takes what Defaults returned, with the user's values filled in.
	Open func(env Env, settings any) (Provider, error)

	// Commands are optional. doctor advises those named "login" and "refresh", with
	// --realm for a provider that has realms.
	Commands []Command
	// Variables are optional. Where two set the same key, the later one wins.
	Variables []Variable
}

// NewFactory binds a constructor to its settings.
//
// S is a struct whose fields are tagged `setting:"key"`. They are strings, bools,
// ints, floats, time.Durations, pointers to those, string slices, string-keyed
// maps and further structs. The option "secret" masks a value when it is shown,
// "path" expands a leading ~, and "squash" lifts the keys of an embedded struct.
// A further tag `oneof:"a b"` limits a string to those words.
//
// If closing can take long, as when it waits for a token rotation, give S a method
// CloseTimeout() time.Duration, and the process is not killed before that has passed.
//
// open checks the settings, and neither calls the upstream nor writes a file.
func NewFactory[S any](typ string, defaults func() S, open func(Env, S) (Provider, error)) Factory {
	return Factory{
		Type:     typ,
		Defaults: func() any { return new(defaults()) },
		Open:     func(env Env, settings any) (Provider, error) { return open(env, *settings.(*S)) },
	}
}

// Env is all that a provider is handed besides its settings.
type Env struct {
	// ID prefixes the provider's public model IDs.
	ID string
	// DataDir is x-adapter's data directory, shared by all providers.
	DataDir string
	Log     *slog.Logger
	// HTTP honours the user's proxy and CA. It has no timeout of its own, keeps
	// no cookies and follows no redirect.
	HTTP *http.Client
	// Observe feeds the metrics. It is never nil and never blocks.
	Observe func(Observation)
	// State is the same for one ID across reloads. Use it through Keep.
	State *State
	// Transient says that the process runs one command and ends, so that State does not last.
	Transient bool
}

// Observation is something that happened inside a provider.
type Observation struct {
	Kind  ObservationKind
	Realm string
	// Err is the failure of a TokenRefreshed; nil means success.
	Err error
}

// ObservationKind says what an Observation reports.
type ObservationKind int

// The kinds of Observation.
const (
	TokenRefreshed ObservationKind = iota + 1
	OutputCapped
	ToolTurnOpened
	ToolTurnClosed
)

// State holds what must outlive a reload, such as a token that is not yet saved.
// The zero value is empty and ready.
type State struct {
	mu    sync.Mutex
	value interface{ Close() error }
}

// Keep returns the value that an earlier provider of this ID kept, or keeps what
// create returns. The value is closed at shutdown, which waits for it.
func Keep[T interface{ Close() error }](state *State, create func() T) T {
	state.mu.Lock()
	defer state.mu.Unlock()
	kept, ok := state.value.(T)
	if !ok {
		kept = create()
		state.value = kept
	}
	return kept
}

// Close closes the kept value, if there is one.
func (s *State) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.value == nil {
		return nil
	}
	return s.value.Close()
}
