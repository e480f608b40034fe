package doctor

import (
	"context"
	"flag"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// expiring is a provider whose login ends within the hour.
type expiring struct {
	lister
	realms []string
}

func (p expiring) Describe() providers.Description {
	description := p.lister.Describe()
	description.Realms = p.realms
	description.CredentialHint = "renew the key on the website"
	return description
}

func (expiring) Login(string) (providers.Login, error) {
	return providers.Login{Configured: true, Expires: time.Now().Add(time.Hour)}, nil
}

func commandWithFlags(name string, flagNames ...string) []providers.Command {
	setup := func(flags *flag.FlagSet) func(context.Context, providers.Provider, providers.Terminal) error {
		for _, flagName := range flagNames {
			flags.String(flagName, "", "")
		}
		return nil
	}
	return []providers.Command{{Name: name, Setup: setup}}
}

func TestAdviceNamesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	const hint = "renew the key on the website"
	renewalDue := providers.ErrRenewalDue
	for name, c := range map[string]struct {
		commands   []providers.Command
		realms     []string
		takenNames []string
		listErr    error
		want       string
	}{
		"login":                  {commands: commandWithFlags("login"), want: "run: x-adapter p login"},
		"no commands":            {want: hint},
		"another command":        {commands: commandWithFlags("refresh"), want: hint},
		"login with --realm":     {commands: commandWithFlags("login", "realm"), realms: []string{"eu"}, want: "run: x-adapter p login --realm eu"},
		"login without --realm":  {commands: commandWithFlags("login"), realms: []string{"eu"}, want: "run: x-adapter p login"},
		"the ID names a command": {commands: commandWithFlags("login"), takenNames: []string{"p"}, want: hint},
		"refresh":                {commands: commandWithFlags("refresh"), listErr: renewalDue, want: "run: x-adapter p refresh"},
		"no refresh":             {commands: commandWithFlags("login"), listErr: renewalDue, want: hint},
		"no provider test":       {listErr: &providers.Error{Code: "list_failed", Message: "no list"}, want: "run: x-adapter doctor"},
	} {
		t.Run(name, func(t *testing.T) {
			provider := expiring{lister: lister{catalog: providers.Catalog{Models: []providers.Model{{ID: "m"}}}, err: c.listErr}, realms: c.realms}
			factory := providers.NewFactory("p", func() struct{} { return struct{}{} },
				func(providers.Env, struct{}) (providers.Provider, error) { return provider, nil })
			factory.Implicit = true
			factory.Commands = c.commands
			e := checkerOf(t, factory)
			e.TakenNames = c.takenNames

			checks, _ := e.checkProviders(t.Context())
			if got := checks[len(checks)-1]; got.Fix != c.want {
				t.Errorf("the advice for %q is %q, want %q", got.Message, got.Fix, c.want)
			}
		})
	}
}
