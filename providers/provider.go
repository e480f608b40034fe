// Package providers is the contract between the gateway and its upstreams: the
// Provider interface, and the Request, Event, Model and Error that every client
// protocol is translated to and from. It imports the standard library only.
package providers

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"time"
)

// Provider serves the models of one account or endpoint. Its methods are called
// concurrently. The gateway owns watchdogs, keep-alives and client encodings.
type Provider interface {
	// Describe is cheap, and gives the same answer every time.
	Describe() Description

	// Models lists what can be called now. Failures are of type *Error.
	Models(ctx context.Context, query CatalogQuery) (Catalog, error)

	// Stream runs one model turn. Nothing is sent upstream until the caller
	// ranges over the result, which it does once. The sequence ends with one
	// Finish event or one *Error, never with silence, and ends promptly once ctx
	// is done or the caller stops. Stream does not modify req.
	Stream(ctx context.Context, req *Request) iter.Seq2[Event, error]

	// Close is called once, after the last stream has ended: at shutdown, or when
	// a reload has replaced the provider. See Keep for state that must live on.
	Close() error
}

// Account is implemented by a provider that the user signs in to.
type Account interface {
	// Login reports on the stored credential without calling the upstream. When
	// there is none, Login.Configured is false and the error names the command
	// that signs in. A damaged credential is configured, and has an error.
	Login(realm string) (Login, error)
}

// Cacheable is implemented by a provider whose catalog follows a login, to have the
// gateway cache it in memory and on disk. Its Models then always asks the upstream,
// sets Catalog.Encoded, and leaves Catalog.ValidFor zero.
type Cacheable interface {
	// CachePolicy is called for every request. It does not call the upstream.
	CachePolicy(realm string) CachePolicy
}

// CachePolicy says how the catalog of a realm's current login is cached.
type CachePolicy struct {
	// Dir is for this realm alone. A list is in its file <Identity>.models.json.
	Dir string
	// Identity is a digest of all that the list depends on, or empty without a login.
	Identity string
	// Ambiguous says that another login could have the same Identity. A generation then uses no expired list.
	Ambiguous bool
	// TTL is how long a list is valid. Unless TTL is zero, a generation still goes by an
	// expired list that has its model, and the list is fetched again behind it.
	TTL time.Duration
	// Fallback lets an expired list replace the models of a Catalog that has a Warning.
	// Without it, a Refresh discards the cache before the upstream is asked.
	Fallback bool
	// Decode reads what Catalog.Encoded held, and returns no models if it cannot.
	Decode func(encoded []byte) (models []Model, fetched time.Time)
}

// Login describes a stored credential.
type Login struct {
	Configured bool
	// Expires is when the user must sign in again; zero if unknown.
	Expires time.Time
	// Stored is when the credential was last replaced, so that the failures of
	// the one before are not held against it; zero if unknown.
	Stored time.Time
}

// Description is what a provider says about itself.
type Description struct {
	Name           string
	DocURL         string
	CredentialHint string

	// Realms names parts of the provider that have a login and a catalog each.
	// The ID of each model in a realm starts with the realm and a hyphen.
	Realms []string

	// Off gives, for each capability that is off, the rest of the sentence
	// "unsupported, because …". Every other one must be implemented.
	Off map[Capability]string
	// Keys are the Fingerprints of the user's API keys. The gateway chooses among
	// them, and names its choice by index. An Implicit provider has none.
	Keys []string

	// SerialCalls says that a reply holds at most one tool call.
	SerialCalls bool
	// HostedTools says that the upstream runs tools such as web search itself,
	// when they are declared in the model's own Protocol.
	HostedTools bool
	// HostedToolCode replaces "unsupported_hosted_tool" in the refusal of one.
	HostedToolCode string

	Timeouts Timeouts
}

// Fingerprint is how an API key is shown and stored. It reveals no part of the key.
func Fingerprint(key string) string {
	digest := sha256.Sum256([]byte(key))
	return hex.EncodeToString(digest[:4])
}

// Timeouts are the limits that the gateway holds a stream to. Any event but
// Dropped counts as a sign of life.
type Timeouts struct {
	FirstEvent  Timeout
	Idle        Timeout
	MaxDuration Timeout
}

// Timeout is one limit on a stream, and the error that the client gets for it.
type Timeout struct {
	// After is the limit; zero turns it off.
	After time.Duration
	// Setting is the provider's key that raises the limit, named in the error.
	Setting string
	// Code and Status replace the gateway's own error code and 504 when set.
	Code   string
	Status int
}
