package daemon

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

const (
	// restoreTime is how long a gateway gets to make its control socket again.
	restoreTime   = 3 * time.Second
	healthTimeout = time.Second
)

// AwaitSocket returns once cfg's runtime directory tells the truth about the gateway. Just
// after the directory was deleted or changed, a running gateway needs a moment to appear there.
//
// It fails if x-adapter answers on the port but does not appear. That process is left
// alone: anyone can listen on a port, so only the lock and the socket prove whose it is.
func AwaitSocket(ctx context.Context, cfg *config.Config) error {
	client := control.Client{RuntimeDir: cfg.RuntimeDir}
	if client.Listening() {
		return nil
	}
	if Owned(cfg.RuntimeDir) {
		await(ctx, orphanAfter, func() bool { return client.Listening() || !Owned(cfg.RuntimeDir) })
		return nil
	}
	address := cfg.Server.Address()
	if !AnswersOn(ctx, address) {
		return nil
	}
	if await(ctx, restoreTime, client.Listening) || !AnswersOn(ctx, address) {
		return nil
	}
	return &providers.Error{
		Code: "daemon_unreachable", Message: "x-adapter answers on " + address + ", but has no control socket in " + cfg.RuntimeDir,
		Hint: "use the --config, data_dir and runtime_dir that it was started with, or stop it where it was started",
	}
}

// AnswersOn reports whether /health at a loopback address says that it is x-adapter.
func AnswersOn(ctx context.Context, address string) bool {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/health", nil)
	if err != nil {
		return false
	}
	transport := &http.Transport{DisableKeepAlives: true} // no proxy, and no redirect
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	var health struct {
		Name string `json:"name"`
	}
	return err == nil && jsonx.Unmarshal(body, &health) == nil && health.Name == "x-adapter"
}
