package providers

import (
	"context"
	"flag"
	"io"
	"time"
)

// Command is a command that a factory brings, as in `x-adapter trae login`. It stands
// under the ID of each provider of that type.
type Command struct {
	// Name is one word. "models" is taken.
	Name string
	// Summary is one line for lists. Details, if any, follow it in the command's help.
	Summary, Details string
	// Completions lists what a shell offers for a flag's value, by the flag's name.
	Completions map[string][]string
	// Setup declares the flags, and returns the function that runs the command once they
	// are parsed. It gets the opened provider. An *Error is printed with its code and hint.
	Setup func(flags *flag.FlagSet) func(ctx context.Context, provider Provider, terminal Terminal) error
	// Offers is for a command that signs in. It lists the ways in which `x-adapter setup` may
	// run it now, and none for an account that is signed in. The user has agreed to nothing
	// yet, so it reads no other program's login and calls no upstream. It may be nil.
	Offers func(provider Provider) []Offer
}

// Offer is one row in the list of `x-adapter setup`.
type Offer struct {
	Title string
	// Args are the flags that the command is run with.
	Args []string
	// Found says that it uses something on this machine. Such rows come first.
	Found bool
	// Question, unless it is empty, must be answered with yes before the command runs.
	Question string
}

// Terminal is how a Command talks to the user. It replaces control characters in all that it shows.
type Terminal struct {
	// Print writes the result to stdout: as JSON for a script, or as describe writes it for a person.
	Print func(result any, describe func(io.Writer))
	// Stderr takes progress and warnings.
	Stderr io.Writer
	// Choose returns the index of the option that the user picks. It is nil if there is no terminal to ask on.
	Choose func(ctx context.Context, question string, options ...string) (int, error)
	// Confirm reports whether the user typed yes. It is nil if there is no terminal to ask on.
	Confirm func(ctx context.Context, question string) bool
}

// Variable is an environment variable that sets a key of an Implicit provider.
type Variable struct {
	Name string
	// Key is the path within the provider's table, as in "cn.client_id". The key
	// "default_model" makes one of the provider's models the gateway's default.
	Key string
	// Unit is what a bare number counts, when the key is a duration.
	Unit time.Duration
}
