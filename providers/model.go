package providers

import (
	"encoding/json"
	"errors"
	"time"
)

// Protocol is a wire format for model requests.
type Protocol string

// The protocols that clients speak. The values appear in logs and metrics.
const (
	ChatCompletions   Protocol = "chat_completions"
	Responses         Protocol = "responses"
	AnthropicMessages Protocol = "anthropic_messages"
)

// Model is one entry of a provider's catalog. A number that is unknown is zero.
type Model struct {
	// ID is unique within the provider. Clients call it "<provider ID>-<ID>".
	ID          string
	DisplayName string
	// ConfigName and ModelName are the upstream's own names, where they differ from ID.
	ConfigName string
	ModelName  string

	ContextWindow   int
	MaxInputTokens  int
	MaxOutputTokens int

	Images    bool
	Documents bool

	// Reasoning says that the model can think before it answers. ReasoningLevels imply it.
	Reasoning             bool
	ReasoningLevels       []string
	DefaultReasoningLevel string

	// Protocol is set when the upstream serves this model in a client protocol.
	// A request in that protocol keeps its Extra fields and Opaque parts.
	Protocol Protocol

	Cost   Cost
	Prices Prices
	// Unsupported is set for a model that is listed but cannot be called. It is the
	// rest of the sentence "unsupported, because …".
	Unsupported string

	// Load is how busy the model is, in percent.
	Load *float64
	// Quota is any JSON value and Metadata a JSON object. Both are shown in model
	// lists, and both come back to the provider in Request.Model.
	Quota    json.RawMessage
	Metadata json.RawMessage
}

// Cost compares models. It is zero when nothing is known, which is not "free".
type Cost struct {
	// Multiplier is relative to a typical model; 0 is free, and nil unknown.
	Multiplier *float64
	// Source says where the figure comes from.
	Source string
}

// Prices are in US dollars per million tokens. Nil is unknown, which is not free.
type Prices struct {
	Input  *float64
	Output *float64
	// CacheRead and CacheWrite replace Input for the tokens that a prompt cache served or stored.
	CacheRead  *float64
	CacheWrite *float64
}

// CatalogQuery asks for the models of one realm.
type CatalogQuery struct {
	// Realm is empty for a provider without realms.
	Realm string
	// Refresh discards whatever the provider has cached.
	Refresh bool
	// Key is as in Request.
	Key int
	// ReadOnly allows asking the upstream, but not changing anything: no file is
	// written and no refresh token is spent. doctor sets it. See ErrRenewalDue.
	ReadOnly bool
}

// ErrRenewalDue is the cause (Error.Err) when a ReadOnly query would need a new token.
var ErrRenewalDue = errors.New("the token is due for renewal")

// Catalog is the answer to a CatalogQuery. Callers do not modify it.
type Catalog struct {
	Models []Model
	// FromCache says that the upstream was not asked.
	FromCache bool
	// ValidFor lets the gateway reuse this answer. A provider whose catalog
	// follows a login leaves it zero, and is then asked on every request unless
	// it is Cacheable.
	ValidFor time.Duration
	// Encoded is the content of a Cacheable's file: Models, and the time of the fetch.
	Encoded []byte
	// Shape describes the upstream's answer, under the rules of Error.Shape. It may be empty.
	Shape string
	// Warning is why the upstream's list could not be had, when Models is an older or a built-in one.
	Warning *Error
}
