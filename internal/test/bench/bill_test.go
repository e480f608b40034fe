package main

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/test/bench/pricing"
)

// A client's own markers are not enough in this session, so a gateway that only passes them on misses the target.
func TestTheParallelTurnIsOutOfAPlainMarkersReach(t *testing.T) {
	upstream := &claude{path: messages().path, cache: pricing.Cache{}}
	var misses []int
	for i, c := range billSession() {
		upstream.expect(c)
		body := encodeMessages(c, settings{cacheMarkers: true})
		before := upstream.total()
		wantError(t, upstream.charge(httptest.NewRequest(http.MethodPost, upstream.path, bytes.NewReader(body))), "")
		prompt, _ := pricing.Prompt(body)
		if upstream.total()-before > pricing.Tokens(prompt)*0.75 {
			misses = append(misses, i+1)
		}
	}
	if want := []int{1, parallelTurn + 1}; !slices.Equal(misses, want) {
		t.Errorf("the cache missed in the turns %v, want %v", misses, want)
	}
}

func TestAPromptThatLostAMessageIsNotBilled(t *testing.T) {
	turns := billSession()
	upstream := &claude{path: chat().path, cache: pricing.Cache{}, want: turns[3]}
	body := encodeChat(turns[2], settings{})
	wantError(t, upstream.charge(httptest.NewRequest(http.MethodPost, upstream.path, bytes.NewReader(body))), "the prompt lacks")
}

func TestTheSlowLinkDelaysEachPieceOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, near := net.Pipe()
		far, server := net.Pipe()
		go (&slowLink{roundTrip: roundTrip}).forward(far, near)
		began := time.Now()
		for _, piece := range []string{"a", "b", "c"} {
			_, _ = io.WriteString(client, piece)
		}
		client.Close()
		if got, _ := io.ReadAll(server); string(got) != "abc" || time.Since(began) != roundTrip/2 {
			t.Errorf("got %q after %v", got, time.Since(began))
		}
	})
}
