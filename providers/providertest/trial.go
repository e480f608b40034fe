package providertest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// trial is one provider, with its upstream and its log.
type trial struct {
	Subject
	ctx      context.Context
	upstream *upstream
	log      lockedBuffer
	promptly time.Duration
	close    func() error
}

// newTrial returns a trial that must be closed, even with an error.
func (s *suite) newTrial() (*trial, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*patience)
	tr := &trial{ctx: ctx, upstream: newUpstream(), promptly: s.promptly}
	state := &providers.State{}
	s.t.Cleanup(tr.upstream.close) // in case open ends the test
	tr.Subject = s.open(s.t, providers.Env{
		ID: "subject", DataDir: s.t.TempDir(), HTTP: tr.upstream.client(), State: state,
		Log:     slog.New(slog.NewTextHandler(&tr.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Observe: func(providers.Observation) {},
	}, tr.upstream.url())
	tr.close = sync.OnceValue(func() (err error) {
		defer tr.upstream.close()
		cancel()
		if tr.Provider != nil {
			err = tr.Provider.Close()
		}
		if err = errors.Join(err, state.Close()); err != nil {
			return fmt.Errorf("closing failed: %w", err)
		}
		return nil
	})
	if tr.Provider == nil || tr.Upstream == nil || tr.TurnPath == "" || tr.Begin == nil || len(tr.Refusals) == 0 || tr.Echo == nil {
		return tr, errors.New("the Subject needs Provider, Upstream, TurnPath, Begin, Refusals and Echo")
	}
	tr.upstream.start(tr.Upstream, tr.TurnPath)
	return tr, nil
}

// realms is as the gateway asks: a provider without any has the realm "".
func (tr *trial) realms() []string {
	if realms := tr.Provider.Describe().Realms; len(realms) > 0 {
		return realms
	}
	return []string{""}
}

func (tr *trial) model() (providers.Model, error) {
	for _, realm := range tr.realms() {
		catalog, err := tr.Provider.Models(tr.ctx, providers.CatalogQuery{Realm: realm})
		if err != nil {
			return providers.Model{}, fmt.Errorf("listing models failed: %w", err)
		}
		for _, model := range catalog.Models {
			if model.Unsupported == "" && (tr.Model == "" || tr.Model == model.ID) {
				return model, nil
			}
		}
	}
	return providers.Model{}, fmt.Errorf("no model can be called (Subject.Model is %q)", tr.Model)
}

// prompt is recognisable in a log.
const prompt = "What is the weather in Quillhaven?"

// tryTurn is try, with a request for the subject's model.
func (s *suite) tryTurn(when string, check func(*trial, *providers.Request) error) error {
	return s.try(when, func(tr *trial) error {
		model, err := tr.model()
		if err != nil {
			return err
		}
		return check(tr, &providers.Request{Model: model, Messages: []providers.Message{
			{Role: providers.System, Parts: text("Be brief.")},
			{Role: providers.User, Parts: text(prompt)},
		}})
	})
}

func text(s string) []providers.Part { return []providers.Part{{Kind: providers.TextPart, Text: s}} }

// snapshot shows all that v holds, behind pointers too.
func snapshot(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		return fmt.Sprintf("%+v", v)
	}
	return string(data)
}

// within reports whether done is closed before the limit.
func within(limit time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
