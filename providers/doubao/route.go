package doubao

import (
	"context"
	"time"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

// The values of tool_route. Doubao's request has no field for tools, so they are
// described in the prompt, or declared as those of a connector: the bridge.
const (
	routeAuto   = "auto"
	routePrompt = "prompt"
	routeBridge = "bridge"
)

// lookupLimit keeps a connector list that hangs from blocking the prompt route.
const lookupLimit = 15 * time.Second

const tryPromptRoute = `set tool_route = "prompt" under [providers.doubao]`

func (x *exchange) offersTools() bool {
	return len(x.req.Tools) > 0 && x.req.ToolChoice.Mode != providers.ToolNone
}

// usesBridge reports whether the request's tools, and the results in it, belong to the bridge.
// To find that out, it may look up the connector, whose ID it then returns.
func (x *exchange) usesBridge(ctx context.Context, client *doubaoaccount.Client) (bridged bool, connectorID string) {
	if x.settings.ToolRoute != routeAuto {
		return x.settings.ToolRoute == routeBridge, ""
	}
	results, _, _ := x.history.answers()
	if owner, _ := x.state.owner(results, x.namedSession()); owner != nil {
		return true, ""
	}
	if !x.offersTools() && len(results) == 0 {
		return false, ""
	}
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	// A failure that matters, such as an expired login, comes again when the message is sent.
	connectorID, err := client.Connector(ctx)
	return err == nil, connectorID
}

// advisePromptRoute adds to the failure of a bridge turn that has made no call. No code of
// Doubao's says that it refuses the bridge, so any such failure may mean that.
func advisePromptRoute(err error, frames string) error {
	failure := *providers.AsError(err)
	if failure.Kind != providers.KindServer && failure.Kind != providers.KindNetwork {
		return err
	}
	failure.Message += " (before any call came through the tool bridge; its channel sent " + frames + ")"
	if failure.Hint != "" {
		failure.Hint += "; "
	}
	failure.Hint += "if this repeats, " + tryPromptRoute
	return &failure
}
