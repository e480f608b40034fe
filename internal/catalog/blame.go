package catalog

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/providers"
)

// blamelessCodes are x-adapter's own failures, and those of one reply or one model.
var blamelessCodes = []string{
	keypool.CodeRateLimitWait, "gateway_busy", "internal_error", "shutting_down",
	"upstream_reply_too_large", "upstream_max_duration_timeout", "upstream_tool_choice_not_satisfied", "compaction_failed",
	"trae_chat_max_duration_timeout", "doubao_output_overflow", "doubao_plan_limit",
}

// blamesProvider is false for a failure that says nothing about the provider's other models and requests.
func (route Route) blamesProvider(failure *providers.Error) bool {
	if failure.Kind == providers.KindQuota {
		return true
	}
	if slices.Contains(blamelessCodes, failure.Code) {
		return false
	}
	switch failure.Kind {
	case providers.KindBadRequest, providers.KindUnsupported, providers.KindConflict:
		return false
	case providers.KindNotFound:
		// Some servers give the same bare 404 for a wrong base_url and for a model that they lack.
		return !route.isNamedIn(failure) && !route.anotherModelAnswered()
	case providers.KindForbidden:
		return !route.isNamedIn(failure)
	case providers.KindServer, providers.KindRateLimit:
		models, _ := route.realm.knownModels()
		return len(models) == 1 || !route.isNamedIn(failure)
	default:
		return true
	}
}

// modelWords leaves out "/models", since an error about a wrong address may quote its path.
// "Deployment" is Azure's word for a model, and "endpoints" is OpenRouter's.
var modelWords = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[^/.a-z])(models?(\b|_|not)|deploymentnotfound|no endpoints)|模型`)
})

// isNamedIn reports whether a failure speaks of a model, or has this one's ID.
func (route Route) isNamedIn(failure *providers.Error) bool {
	text := strings.TrimPrefix(failure.Message, route.Provider.Description.Name) + " " + failure.Detail
	isID := func(word string) bool { return strings.Trim(word, "\"'`()[].,:;") == route.Model.ID }
	return modelWords().MatchString(text) || slices.ContainsFunc(strings.Fields(failure.Detail), isID)
}

func (route Route) anotherModelAnswered() bool {
	route.realm.mu.Lock()
	defer route.realm.mu.Unlock()
	return route.realm.answered != "" && route.realm.answered != route.Model.ID
}
