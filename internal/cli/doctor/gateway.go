package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/daemon"
)

// checkGateway checks the process and its port. If a service manager may hold the port, it does not
// connect to the port, since that would start the service.
func (e *checker) checkGateway(ctx context.Context, managed bool) []Check {
	const name = "gateway"
	const restart = "x-adapter stop && x-adapter start"
	g := e.gateway
	switch {
	case g == nil && (!errors.Is(e.gatewayErr, control.ErrNotRunning) || daemon.Owned(e.cfg.RuntimeDir)):
		return []Check{Fault.of(name, "it does not answer on its control socket").fixedBy(restart)}
	case g == nil && !managed && daemon.AnswersOn(ctx, e.address()):
		return []Check{Warning.of(name, "x-adapter answers on %s, but has no control socket in %s", e.address(), e.cfg.RuntimeDir), e.checkPortIsFree(ctx)}
	case g == nil && managed && e.Chat:
		return []Check{Fault.of(name, "not running, so no reply can be asked for").fixedBy(start)}
	case g == nil && managed:
		return []Check{Note.of(name, "not running").fixedBy(start)}
	case g == nil && (e.Chat || slices.ContainsFunc(e.clients, e.pointsHere)):
		return []Check{Fault.of(name, "not running, so no request is answered").fixedBy(start), e.checkPortIsFree(ctx)}
	case g == nil:
		return []Check{Note.of(name, "not running").fixedBy(start), e.checkPortIsFree(ctx)}
	case g.State == control.Stopping:
		return []Check{Warning.of(name, "it is finishing its requests, and will then stop").fixedBy(start)}
	case g.State == control.Refusing:
		return []Check{Fault.of(name, "it answers 503 until the configuration is fixed").fixedBy("x-adapter config check")}
	}
	if e.send(ctx, http.MethodGet, "/health", nil).status != http.StatusOK {
		return []Check{Fault.of(name, "it runs, but http://%s/health fails", e.address()).fixedBy(restart)}
	}
	return []Check{OK.of(name, "version %s is healthy", plain(e.gateway.Version)), OK.of("port", "the gateway answers on %s", e.address())}
}

// checkPortIsFree connects, since listening could take the port from a gateway that is starting.
func (e *checker) checkPortIsFree(ctx context.Context) Check {
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", e.address())
	if err != nil {
		return OK.of("port", "%s is free", e.address())
	}
	defer conn.Close()
	command := start
	if e.service != nil {
		command = installService
	}
	held := Fault.of("port", "another program listens on %s", e.address()).
		withFix(fmt.Sprintf("stop it, or change server.port in %s; then run: %s", e.cfg.File, command))
	held.Code = "port_in_use"
	return held
}

// gatewayReply is the part of a reply that arrived. Its status is zero if nothing did.
type gatewayReply struct {
	status    int
	requestID string
	body      []byte
}

// send calls the gateway as a client does, and never through a proxy.
func (e *checker) send(ctx context.Context, method, path string, body []byte) gatewayReply {
	req, err := http.NewRequestWithContext(ctx, method, "http://"+e.address()+path, bytes.NewReader(body))
	if err != nil {
		return gatewayReply{}
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+e.cfg.Server.ClientToken)
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return gatewayReply{}
	}
	defer resp.Body.Close()
	received, _ := io.ReadAll(resp.Body) // a part is enough
	return gatewayReply{status: resp.StatusCode, requestID: resp.Header.Get("X-Request-Id"), body: received}
}
