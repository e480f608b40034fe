package chatapi

import (
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/promptcache"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// keepsMarkers reports whether the client's cache markers go upstream.
func (t *translation) keepsMarkers() bool {
	return t.PlacesMarkers() || t.native() && !t.NoMarkers
}

// placeMarkers is for Claude behind a relay, which turns each part, call and tool into one block.
func (t *translation) placeMarkers(out *request) {
	var blocks []promptcache.Block
	for i := range out.Tools {
		blocks = append(blocks, promptcache.Block{Section: promptcache.Tool, Marker: &out.Tools[i].Cache})
	}
	for i, m := range out.Messages {
		section := promptcache.Input
		if m.Role == providers.Assistant {
			section = promptcache.Reply
		} else if m.Role == providers.System && i == 0 {
			section = promptcache.Instruction
		}
		parts, _ := m.Content.([]part)
		for j := range parts {
			blocks = append(blocks, promptcache.Block{Section: section, Marker: &parts[j].Cache})
		}
		unmarkable := len(m.Calls)
		if _, isString := m.Content.(string); isString {
			unmarkable++
		}
		blocks = append(blocks, slices.Repeat([]promptcache.Block{{Section: section}}, unmarkable)...)
	}
	if promptcache.Place(blocks) {
		t.drop("cache_control")
	}
}

// cacheKeyHosts route a request by prompt_cache_key to the machine that has its prefix.
var cacheKeyHosts = []string{"api.openai.com", "openai.azure.com", "openrouter.ai", "api.mistral.ai", "api.moonshot.ai", "api.moonshot.cn", "api.kimi.com"}

// addCacheKey sends a key to a host that is known to use one, and for OpenAI's models on any
// host. Strict servers refuse the field. A Chat client's own is among its unknown fields already.
func (t *translation) addCacheKey(out *request) {
	host := "." + t.remote.Host()
	understood := slices.ContainsFunc(cacheKeyHosts, func(known string) bool { return strings.HasSuffix(host, "."+known) })
	name := strings.TrimPrefix(t.Model.ID, "openai/")
	if strings.HasPrefix(name, "gpt-") && !strings.HasPrefix(name, "gpt-oss") {
		understood = true
	}

	key := t.CacheKey
	if key == "" && understood && !t.native() {
		key = upstream.SessionDigest(&t.Request)
	}
	if key == "" {
		return
	}
	if !understood {
		t.drop("field:prompt_cache_key")
		return
	}
	if t.Allow("prompt_cache_key") {
		out.CacheKey = key
	}
}

// markerOf returns the marker to send for one of the client's.
func (t *translation) markerOf(own []byte) jsonx.Value {
	if own == nil || t.keepsMarkers() {
		return own
	}
	t.drop("cache_control")
	return nil
}
