package providertest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/xadapter/x-adapter/providers"
)

func checkCut(s *suite) error {
	cut := func(when string, afterText bool, end func(http.HandlerFunc) http.HandlerFunc) error {
		return s.tryTurn(when, func(tr *trial, req *providers.Request) error {
			begin := silence
			if afterText {
				begin = flushed(tr.Begin)
			}
			tr.upstream.answerTurns(end(begin))
			got, err := tr.fail(req)
			if err != nil {
				return err
			}
			// Any other kind would blame the user's key or request.
			if kind := providers.AsError(got.err).Kind; kind != providers.KindNetwork && kind != providers.KindServer {
				return fmt.Errorf("the kind is %s, want network or server", kind)
			}
			return nil
		})
	}
	return errors.Join(
		cut("when the connection breaks before the status", false, severed),
		cut("when the reply is an empty 200", false, flushed),
		cut("when the connection breaks after some text", true, severed),
		cut("when the body ends in good order after some text", true, flushed),
	)
}

func checkCancel(s *suite) error {
	return errors.Join(
		s.tryTurn("when ctx is done before the status", func(tr *trial, req *providers.Request) error {
			hanging := hangAfter(silence)
			return tr.cancelTurn(req, hanging, hanging.reached, everything)
		}),
		s.tryTurn("when ctx is done after some text", func(tr *trial, req *providers.Request) error {
			spoke := make(chan struct{})
			note := sync.OnceFunc(func() { close(spoke) })
			return tr.cancelTurn(req, hangAfter(flushed(tr.Begin)), spoke, func(event providers.Event) bool {
				if event.Kind == providers.Text {
					note()
				}
				return true
			})
		}),
		s.try("when ctx is done in Models", (*trial).cancelModels),
	)
}

const neverGotThere = "the turn did not get that far; check TurnPath and Begin, and that text is yielded as it arrives"

// cancelTurn cancels a hanging turn once ready is closed.
func (tr *trial) cancelTurn(req *providers.Request, hanging *hang, ready <-chan struct{}, watch func(providers.Event) bool) error {
	ctx, cancel := context.WithCancel(tr.ctx)
	defer cancel()
	tr.upstream.answerTurns(hanging.reply)
	got := transcribe(tr.Provider.Stream(ctx, req), watch)
	if !within(patience, ready) {
		return errors.New(neverGotThere)
	}
	cancel()
	if err := tr.awaitEnd(got, hanging); err != nil {
		return err
	}
	if got.finished() {
		return errors.New("the stream ended with Finish, and not with an error")
	}
	return got.check()
}

func (tr *trial) cancelModels() error {
	ctx, cancel := context.WithCancel(tr.ctx)
	defer cancel()
	hanging, returned := hangAfter(silence), make(chan struct{})
	tr.upstream.answerAll(hanging.reply)
	go func() {
		defer close(returned)
		_, _ = tr.Provider.Models(ctx, providers.CatalogQuery{Realm: tr.realms()[0], Refresh: true}) // a stale list will do, or an error
	}()
	select {
	case <-returned: // its list is fixed
	case <-hanging.reached:
	case <-tr.ctx.Done():
	}
	cancel()
	if !within(tr.promptly, returned) {
		return errors.New("the call did not return")
	}
	return nil
}

func checkBreak(s *suite) error {
	return errors.Join(
		s.tryTurn("when the caller stops at the first text", func(tr *trial, req *providers.Request) error {
			hanging, stopped := hangAfter(flushed(tr.Begin)), make(chan struct{})
			tr.upstream.answerTurns(hanging.reply)
			got := transcribe(tr.Provider.Stream(tr.ctx, req), func(event providers.Event) bool {
				if event.Kind == providers.Text {
					close(stopped)
				}
				return event.Kind != providers.Text
			})
			if !within(patience, stopped) {
				return errors.New(neverGotThere)
			}
			if err := tr.awaitEnd(got, hanging); err != nil {
				return err
			}
			return got.violation
		}),
		s.tryTurn("when the caller stops at the first event", func(tr *trial, req *providers.Request) error {
			got := transcribe(tr.Provider.Stream(tr.ctx, withTool(req)), func(providers.Event) bool { return false })
			if !within(patience, got.done) {
				return errors.New("the stream did not end")
			}
			return got.violation
		}),
	)
}

func (tr *trial) awaitEnd(got *transcript, hanging *hang) error {
	if !within(tr.promptly, got.done) {
		return errors.New("the stream did not end")
	}
	if !within(tr.promptly, hanging.ended) {
		return errors.New("the upstream request was left open")
	}
	return nil
}
