package gateway

import (
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/providers"
)

const askTheVendor = "send this request to the vendor's own API"

// unservedRoutes are the parts of OpenAI's and Anthropic's APIs that the gateway does
// not serve. The first whose path starts that of a request, without /v1, describes it.
var unservedRoutes = []struct{ path, what, hint string }{
	{"/embeddings", "embeddings", askTheVendor},
	{"/completions", "the legacy Completions API", "use /v1/chat/completions"},
	{"/complete", "the legacy Text Completions API", "use /v1/messages"},
	{"/images", "image generation", askTheVendor},
	{"/videos", "video generation", askTheVendor},
	{"/audio", "speech or transcription", askTheVendor},
	{"/realtime", "the Realtime API", askTheVendor},
	{"/moderations", "moderation", askTheVendor},
	{"/rerank", "reranking", askTheVendor},
	{"/fine_tuning", "fine-tuning", askTheVendor},
	{"/vector_stores", "vector stores", askTheVendor},
	{"/files", "stored files", "put the file's content in the request"},
	{"/uploads", "stored files", "put the file's content in the request"},
	{"/batches", "batches", "send each request by itself"},
	{"/messages/batches", "batches", "send each request by itself"},
	{"/assistants", "the Assistants API", "use /v1/responses"},
	{"/threads", "the Assistants API", "use /v1/responses"},
	{"/conversations", "stored conversations", "use previous_response_id, or send the whole input"},
}

// refuseRoute mentions the base URL only for a path that a wrong one would give.
func refuseRoute(x *exchange) error {
	refusal := &providers.Error{Kind: providers.KindNotFound, Code: "not_found"}
	path, versioned := strings.CutPrefix(x.r.URL.Path, "/v1/")
	path = "/" + strings.TrimPrefix(path, "/") + "/"
	for _, route := range unservedRoutes {
		if strings.HasPrefix(path, route.path+"/") {
			refusal.Message = "x-adapter does not serve " + route.what
			refusal.Hint = route.hint
			return refusal
		}
	}
	if versioned && !repeatsBaseURL(path) {
		refusal.Message = "x-adapter does not serve this route"
		refusal.Hint = "it serves /v1/chat/completions, /v1/responses, /v1/messages and /v1/models"
		return refusal
	}
	refusal.Message = "there is no such route"
	refusal.Hint = "the base URL ends in /v1 for OpenAI clients, and has no /v1 for Anthropic clients"
	return refusal
}

// repeatsBaseURL reports whether a path below /v1 holds a second /v1, or a route after another route.
func repeatsBaseURL(path string) bool {
	return strings.Contains(path, "/v1/") || strings.HasSuffix(path, "/chat/completions/")
}

func (g *Gateway) takes(method, path string) bool {
	return g.router.Match(chi.NewRouteContext(), method, strings.TrimSuffix(path, "/"))
}

func (g *Gateway) refuseMethod(x *exchange) error {
	allowed := http.MethodGet
	if g.takes(http.MethodPost, x.r.URL.Path) {
		allowed = http.MethodPost
	} else if g.takes(http.MethodDelete, x.r.URL.Path) {
		allowed = http.MethodGet + ", " + http.MethodDelete
	}
	x.w.Header().Set("Allow", allowed)
	refusal := wire.Refuse("method_not_allowed", "", "this route takes "+allowed)
	refusal.Status = http.StatusMethodNotAllowed
	return refusal
}
