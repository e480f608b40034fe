// Package setup is what the guided first run does besides calling other commands: it finds
// the model servers on this machine, and asks a model for its first answer.
package setup

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/cli/declare"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/jsonx"
)

const (
	probeTimeout  = 2 * time.Second
	maxReplyBytes = 4 << 20
)

// RunningServers returns the presets on loopback at whose address a server lists models.
// It leaves out the ports that cfg uses already, and asks no other address.
func RunningServers(ctx context.Context, presets []declare.Preset, cfg *config.Config) (running []declare.Preset) {
	known := usedPorts(cfg)
	answers := make([]bool, len(presets))
	var probes sync.WaitGroup
	for i, preset := range presets {
		if port := loopbackPort(preset.BaseURL); port != "" && !slices.Contains(known, port) {
			probes.Go(func() { answers[i] = listsModels(ctx, preset.BaseURL) })
		}
	}
	probes.Wait()
	for i, preset := range presets {
		if answers[i] {
			running = append(running, preset)
		}
	}
	return running
}

// usedPorts are the gateway's own, and those of the providers on loopback.
func usedPorts(cfg *config.Config) []string {
	ports := []string{strconv.Itoa(cfg.Server.Port)}
	for _, setting := range cfg.Settings() {
		if address, ok := setting.Value.(string); ok && strings.HasSuffix(setting.Key, ".base_url") {
			ports = append(ports, loopbackPort(address))
		}
	}
	return ports
}

// loopbackPort is empty for an address on another host.
func loopbackPort(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	if host := parsed.Hostname(); !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
		return ""
	}
	return parsed.Port()
}

// listsModels tells a model server from the other programs that like ports such as 8080.
func listsModels(ctx context.Context, baseURL string) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, baseURL+"/models", nil)
	if err != nil {
		return false
	}
	status, body, err := sendDirectly(req)
	var list struct {
		Object string `json:"object"`
	}
	return err == nil && status == http.StatusOK && jsonx.Unmarshal(body, &list) == nil && list.Object == "list"
}

// sendDirectly uses no proxy, and follows no redirect.
func sendDirectly(req *http.Request) (status int, body []byte, err error) {
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes))
	return resp.StatusCode, body, err
}
