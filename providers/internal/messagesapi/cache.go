package messagesapi

import (
	"bytes"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/promptcache"
)

// placeMarkers leaves the client's cache markers as they are for a model that is not Claude.
func (t *translation) placeMarkers(out *request) {
	var removed bool
	switch {
	case t.NoMarkers:
		removed = promptcache.Remove(cacheBlocks(out))
	case bytes.Contains(out.Extra, []byte(`"cache_control"`)):
		return // the client has asked the upstream to place them
	case t.PlacesMarkers():
		removed = promptcache.Place(cacheBlocks(out))
	}
	if removed {
		t.drop("cache_control")
	}
}

func cacheBlocks(out *request) (blocks []promptcache.Block) {
	for i := range out.Tools {
		tool := promptcache.Block{Section: promptcache.Tool, Marker: &out.Tools[i].Cache}
		if out.Tools[i].Cache == nil && bytes.Contains(out.Tools[i].Extra, []byte(`"defer_loading"`)) {
			tool.Marker = nil // a deferred tool may have none
		}
		blocks = append(blocks, tool)
	}
	for _, b := range out.System {
		blocks = append(blocks, promptcache.Block{Section: promptcache.Instruction, Marker: &b.Cache})
	}
	for _, m := range out.Messages {
		section := promptcache.Input
		if m.Role == providers.Assistant {
			section = promptcache.Reply
		}
		for _, b := range m.Content {
			for _, inner := range b.Content {
				if inner.Cache != nil { // it counts towards the limit
					blocks = append(blocks, promptcache.Block{Section: section, Marker: &inner.Cache})
				}
			}
			blocks = append(blocks, promptcache.Block{Section: section, Marker: &b.Cache})
		}
	}
	return blocks
}
