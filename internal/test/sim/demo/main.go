// Demo shows a streamed tool round trip in each of the three protocols. The
// gateway is the real binary; the model behind it is simulated, so no account
// and no network are needed.
//
//	go run ./internal/test/sim/demo bin/x-adapter
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/rig"
)

const (
	provider = "simulated"
	model    = provider + "-" + openaisim.Model

	question  = "Do I need an umbrella in Oslo?"
	tool      = "get_weather"
	schema    = `{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`
	arguments = `{"city":"Oslo"}`
	result    = "4 °C, rain"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: demo PATH-TO-X-ADAPTER")
		os.Exit(2)
	}
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "\nThe demo FAILED:", err)
		os.Exit(1)
	}
}

func run(binary string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()

	const key = "sk-simulated"
	upstream := httptest.NewServer(openaisim.New(forecaster, key))
	defer upstream.Close()

	var home rig.Home
	if home.Binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	if home.Dir, err = os.MkdirTemp("", "x-adapter-demo-"); err != nil {
		return err
	}
	defer os.RemoveAll(home.Dir)
	if err := home.Declare(provider, upstream.URL+"/v1", key); err != nil {
		return err
	}
	gateway, err := home.Serve(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gateway.Stop()) }()

	out := newScreen()
	out.heading("x-adapter demo", "the gateway is real, the model is SIMULATED")
	out.line("gateway", gateway.URL+", with a throwaway data directory")
	out.line("model", model+", a script behind "+upstream.URL)
	for _, p := range []protocol{chat, responses, messages} {
		out.heading(p.name, "POST "+p.path)
		if err := roundTrip(ctx, out, gateway.URL, p); err != nil {
			return fmt.Errorf("%s: %w\n\nThe gateway's log:\n%s", p.name, err, gateway.Log())
		}
	}
	out.heading("All three protocols work.", "For a real model: make run")
	return nil
}

// forecaster asks for the weather, then answers from the result it is given.
func forecaster(c sim.Conversation) sim.Reply {
	if results := c.Results(); len(results) > 0 {
		return sim.Reply{Text: "The forecast for Oslo is " + results[0] + ", so take one."}
	}
	if !c.Offers(tool) {
		return sim.Reply{Text: "I have no way to find out."}
	}
	return sim.Reply{
		Reasoning: "That depends on the weather, which I can look up.",
		Calls:     []sim.Call{{Name: tool, Arguments: arguments}},
	}
}

func roundTrip(ctx context.Context, out *screen, gateway string, p protocol) error {
	out.line("user", question)
	first, err := p.ask(ctx, out, gateway, "")
	if err != nil {
		return err
	}
	if call := first.call; call.ID == "" || call.Name != tool || call.Arguments != arguments || first.reasoning == "" {
		return fmt.Errorf("want reasoning and a call to %s %s, got %q and %+v", tool, arguments, first.reasoning, call)
	}

	out.line("result", result)
	second, err := p.ask(ctx, out, gateway, p.history(first.call))
	if err != nil {
		return err
	}
	if !strings.Contains(second.text, result) {
		return fmt.Errorf("the answer %q does not use the tool's result", second.text)
	}
	out.line("ok", fmt.Sprintf("2 streams, %d events, %d tokens", first.events+second.events, first.tokens+second.tokens))
	return nil
}
