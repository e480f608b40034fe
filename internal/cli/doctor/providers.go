package doctor

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/cli/install"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/providers"
)

// expiresSoon is when a login that is running out gets a warning.
const expiresSoon = 3 * 24 * time.Hour

// source is one catalog: a provider, or one realm of it.
type source struct {
	entry *catalog.Entry
	realm string
	// commands are those that the provider's factory brings.
	commands []providers.Command

	checks []Check
	models providers.Catalog
	err    error
	// refusedKeys are the fingerprints of the keys that have failed this run's test.
	refusedKeys []string
	// fault is why the login, every key or the model list has failed.
	fault *providers.Error
	// answered says that the upstream has taken a credential. caveat says why that proves nothing.
	answered bool
	caveat   string
}

// shapes returns those that this run has seen.
func (s *source) shapes() (shapes []seenShape) {
	if s.models.Shape != "" && s.models.Warning == nil {
		shapes = append(shapes, seenShape{provider: s.entry.ID, realm: s.realm, subject: fetchedList, shape: s.models.Shape})
	}
	for _, check := range s.checks {
		seen := seenShape{provider: s.entry.ID, realm: s.realm, subject: failedList, code: check.Code, upstreamCode: check.UpstreamCode, shape: check.Shape}
		if check.Name == s.name("chat") || check.Name == s.name("agent") {
			seen.subject = failedRequest
			seen.realm = "" // as in the request's line of the log, so that it shows once
		}
		if seen.shape != "" {
			shapes = append(shapes, seen)
		}
	}
	return shapes
}

func (s *source) name(kind string) string {
	return strings.TrimSpace(kind + " " + s.entry.ID + " " + s.realm)
}

// withCommand advises one of the provider's own commands, or else gives its hint on credentials.
func (s *source) withCommand(check Check, name string) Check {
	i := slices.IndexFunc(s.commands, func(command providers.Command) bool { return command.Name == name })
	if i < 0 {
		return check.withFix(s.entry.Description.CredentialHint)
	}
	words := []string{"x-adapter", s.entry.ID, name}
	if s.realm != "" && hasFlag(s.commands[i], "realm") {
		words = append(words, "--realm", s.realm)
	}
	return check.fixedBy(install.ShellLine(words...))
}

// setupMutex is needed since providers are checked in parallel, and a Setup may write to shared variables.
var setupMutex sync.Mutex

func hasFlag(command providers.Command, name string) bool {
	setupMutex.Lock()
	defer setupMutex.Unlock()
	flags := flag.NewFlagSet(command.Name, flag.ContinueOnError)
	command.Setup(flags)
	return flags.Lookup(name) != nil
}

// commandsOf is empty for a provider whose ID is the name of another command, which hides its own.
func (e *checker) commandsOf(id string) []providers.Command {
	if slices.Contains(e.TakenNames, id) {
		return nil
	}
	for _, provider := range e.set.Config.Providers {
		if provider.ID == id {
			return provider.Factory.Commands
		}
	}
	return nil
}

// listed replaces a provider, so that model names are resolved with the lists already fetched.
type listed struct {
	providers.Provider
	sources map[string]*source
}

var (
	errNotSetUp  = errors.New("the provider is not set up")
	errNotListed = errors.New("the provider has sent no list")
)

func (l listed) Models(_ context.Context, query providers.CatalogQuery) (providers.Catalog, error) {
	s := l.sources[query.Realm]
	return s.models, s.err
}

// checkProviders checks all providers in parallel. Afterwards, e.set calls no upstream for a list.
func (e *checker) checkProviders(ctx context.Context) (checks []Check, shapes []seenShape) {
	if e.set == nil {
		return []Check{Note.of("providers", "not checked until the configuration is fixed")}, nil
	}
	recorded := e.recordedStates()
	var all []*source
	var asking sync.WaitGroup
	for _, entry := range e.set.Entries {
		for _, realm := range entry.Realms() {
			s := &source{entry: entry, realm: realm, commands: e.commandsOf(entry.ID), err: errNotListed}
			all = append(all, s)
			asking.Go(func() {
				e.checkSource(ctx, s)
				e.tellGateway(ctx, s) // before the replies, which are newer evidence
				e.checkReplies(ctx, s)
			})
		}
	}
	asking.Wait()
	recorded = e.statesAfterChecks(ctx, recorded)
	checks = adviseSetup(all)
	for _, s := range all {
		s.checks = append(s.checkRecord(recorded), s.checks...)
		for _, check := range s.checks {
			check.source = s
			checks = append(checks, check)
		}
		shapes = append(shapes, s.shapes()...)
		if _, done := s.entry.Provider.(listed); !done {
			s.entry.Provider = listed{s.entry.Provider, map[string]*source{}}
		}
		s.entry.Provider.(listed).sources[s.realm] = s
	}
	return append(checks, e.checkClashes(ctx)...), shapes
}

// checkClashes warns of model IDs that two providers have.
func (e *checker) checkClashes(ctx context.Context) (checks []Check) {
	e.set.List(ctx, catalog.ListOptions{Complete: true}) // hands the fetched lists to the set
	for _, entry := range e.set.Entries {
		if clash := e.set.Clash(entry); clash != nil {
			checks = append(checks, Warning.ofError("provider "+entry.ID, clash, "x-adapter doctor"))
		}
	}
	return checks
}

// checkSource fills in the checks and the model list of s.
func (e *checker) checkSource(ctx context.Context, s *source) {
	name := s.name("provider")
	var login providers.Login
	var err error
	if account, ok := s.entry.Provider.(providers.Account); ok {
		login, err = account.Login(s.realm)
	}
	if err != nil && !login.Configured {
		notSetUp := Note.ofError(name, err, "x-adapter doctor")
		notSetUp.Code = ""
		notSetUp.publicMessage = "not set up"
		s.checks = []Check{notSetUp}
		s.err = errNotSetUp
		return
	}
	if err != nil {
		s.failWhole(ctx, err)
		return
	}

	var failedKeys []Check
	var trying sync.WaitGroup
	trying.Go(func() { failedKeys = s.tryCredentials(ctx) })
	models, err := s.entry.Models(ctx, providers.CatalogQuery{Realm: s.realm, ReadOnly: true})
	trying.Wait()
	if err != nil {
		s.failWhole(ctx, err)
		return
	}
	s.models, s.err = models, nil
	if s.realm != "" {
		s.answered = !models.FromCache && models.Warning == nil
	}
	if s.answered {
		s.caveat = s.entry.KeyTestCaveat(ctx)
	}
	s.checks = failedKeys
	if failedKeys == nil {
		s.checks = []Check{OK.of(name, "%s", counted(len(models.Models), "model"))}
		s.checks = append(s.checks, s.checkKeyTest()...)
	}
	if models.Warning != nil {
		s.checks = append(s.checks, s.fallback())
	}
	s.checks = append(s.checks, s.adjustments()...)
	if !login.Expires.IsZero() && time.Until(login.Expires) < expiresSoon {
		ending := Warning.of(name, "the login ends on %s", login.Expires.Local().Format("2006-01-02 15:04"))
		s.checks = append(s.checks, s.withCommand(ending, "login"))
	}
	if problem := e.gatewayError(s); problem != nil && failedKeys == nil {
		stale := Warning.of(name, "it works from here, but the gateway's last try failed").fixedBy("x-adapter models refresh")
		stale.Code = problem.Code
		s.checks = append(s.checks, stale)
	}
}

// checkReplies does nothing without Options.Chat, or for a source that has no model list.
func (e *checker) checkReplies(ctx context.Context, s *source) {
	model := e.chatModel(s)
	if !e.Chat || e.gateway == nil || model.ID == "" || ctx.Err() != nil {
		return
	}
	id := s.entry.ID + "-" + model.ID
	chat := e.checkChat(ctx, s.name("chat"), id, model)
	s.checks = append(s.checks, chat)
	if chat.Verdict == OK {
		s.checks = append(s.checks, e.checkAgent(ctx, s, id, model))
	}
}

// adjustments has a note for each model whose requests are changed by what it has refused.
func (s *source) adjustments() (checks []Check) {
	for _, model := range s.models.Models {
		if learnt := s.entry.Adjustments(model.ID); len(learnt) > 0 {
			note := Note.of(s.name("adjustments"), "%s has learnt %s; `x-adapter models refresh` forgets that", model.ID, strings.Join(learnt, ", "))
			note.publicMessage = "a model has learnt " + strings.Join(learnt, ", ")
			checks = append(checks, note)
		}
	}
	return checks
}

// fallback is the check for a list that is used in place of the upstream's.
func (s *source) fallback() Check {
	const meaning = "an older or built-in model list is in use"
	warning := s.models.Warning
	check := Warning.ofError(s.name("provider"), warning, "x-adapter models refresh").withExchange(warning.UpstreamCode, catalog.WarningShape(s.models))
	check.Message = meaning + ": " + check.Message
	check.publicMessage = meaning
	return check
}

// tryCredentials returns a check for each credential that fails. A model list does not prove that
// they work: it may be public, cached or in the settings. Realms are skipped, since a realm's list
// does prove its login, and Validate would drop its cache.
func (s *source) tryCredentials(ctx context.Context) (checks []Check) {
	validator, ok := s.entry.Provider.(providers.Validator)
	if !ok || s.realm != "" || s.entry.Description.Off[providers.CanValidate] != "" {
		return nil
	}
	keys := s.entry.Description.Keys
	places := s.entry.KeyPlaces()
	errs := make([]error, max(len(keys), 1))
	var trying sync.WaitGroup
	for i := range errs {
		trying.Go(func() { errs[i] = validator.Validate(ctx, i) })
	}
	trying.Wait()
	s.answered = slices.Contains(errs, nil)
	for i, err := range errs {
		if err == nil || providers.AsError(err).Kind == providers.KindUnsupported {
			continue
		}
		check := s.failed(ctx, err)
		if len(keys) > 1 {
			s.refusedKeys = append(s.refusedKeys, keys[i])
			check.Message = fmt.Sprintf("key %d of %d (%s): %s", i+1, len(keys), jobs.KeyName(keys[i], places[i]), check.Message)
			if _, remedy := s.entry.KeyAdvice(providers.AsError(err).Kind, places[i]); remedy != "" {
				check.Fix = remedy
			}
		}
		if s.answered {
			check.Verdict = Warning // another key works
		} else if s.fault == nil {
			s.fault = s.faultOf(ctx, err)
		}
		checks = append(checks, check)
	}
	return checks
}

// checkKeyTest is for keys of which none has failed. It has a note if that proves nothing.
func (s *source) checkKeyTest() []Check {
	if s.caveat == "" {
		return nil
	}
	return []Check{Note.of(s.name("key"), "%s", s.caveat).withFix("only a reply proves it; run: x-adapter doctor --chat")}
}

// failWhole is for a failure that leaves nothing else to check.
func (s *source) failWhole(ctx context.Context, err error) {
	s.checks = []Check{s.failed(ctx, err)}
	s.fault = s.faultOf(ctx, err)
	s.answered = false
}

// faultOf is nil for a token that is only due for renewal.
func (s *source) faultOf(ctx context.Context, err error) *providers.Error {
	failure := providers.AsError(err)
	switch {
	case errors.Is(err, providers.ErrRenewalDue):
		return nil
	case ctx.Err() != nil && failure.Kind != providers.KindAuth:
		return &providers.Error{
			Code: "upstream_timeout", Message: fmt.Sprintf("%s did not answer within %v", s.entry.Description.Name, timeLimit),
			Hint: "check the network and network.proxy", Shape: failure.Shape,
		}
	default:
		return failure
	}
}

func (s *source) failed(ctx context.Context, err error) Check {
	name := s.name("provider")
	fault := s.faultOf(ctx, err)
	if fault == nil {
		return s.withCommand(Note.of(name, "not checked: its token is due for renewal, which the next request does"), "refresh")
	}
	if s.entry.Description.Off[providers.CanValidate] != "" { // `provider test` would only say so
		return Fault.ofError(name, fault, "x-adapter doctor")
	}
	return Fault.ofError(name, fault, "x-adapter provider test "+s.entry.ID)
}

// gatewayError can differ from what doctor finds, since a gateway has variables of its own.
func (e *checker) gatewayError(s *source) *catalog.Problem {
	if e.gateway == nil {
		return nil
	}
	for _, status := range e.gateway.Providers {
		if status.Provider != s.entry.ID {
			continue
		}
		if i := slices.IndexFunc(status.Realms, func(r catalog.RealmStatus) bool { return r.Realm == s.realm }); i >= 0 {
			return status.Realms[i].LastError
		}
		return status.LastError
	}
	return nil
}

// chatModel returns a model that the user has chosen, or else the first that can be called.
func (e *checker) chatModel(s *source) (first providers.Model) {
	chosen := []string{e.cfg.DefaultModel}
	for _, client := range e.clients {
		chosen = append(chosen, client.Model)
	}
	for _, members := range e.cfg.Chains {
		chosen = append(chosen, members...)
	}
	for _, model := range s.models.Models {
		if slices.Contains(chosen, s.entry.ID+"-"+model.ID) {
			return model
		}
		if model.Unsupported == "" && first.ID == "" {
			first = model
		}
	}
	return first
}
