package catalog

import (
	"crypto/sha256"
	"fmt"

	"golang.org/x/net/http/httpproxy"

	"github.com/xadapter/x-adapter/providers"
)

// Diagnosis is what doctor has found of one realm. Doctor writes no file, so it hands this to the gateway.
type Diagnosis struct {
	Provider string `json:"provider"`
	Realm    string `json:"realm,omitzero"`
	// Conditions is a digest of the settings and the proxy variables under which it was found.
	Conditions string `json:"conditions"`
	// Fault is nil if the upstream has answered.
	Fault *Fault `json:"fault,omitzero"`
	// Caveat says why that answer proves nothing about the key.
	Caveat string `json:"caveat,omitzero"`
}

// Fault is the part of a failure that a state may hold.
type Fault struct {
	Kind    providers.ErrorKind `json:"kind"`
	Code    string              `json:"code"`
	Message string              `json:"message"`
	Hint    string              `json:"hint,omitzero"`
}

// Diagnose takes one of e.Realms, and a nil failure if the upstream has answered.
func (e *Entry) Diagnose(realm string, failure *providers.Error, caveat string) Diagnosis {
	found := Diagnosis{Provider: e.ID, Realm: realm, Conditions: e.realm(realm).conditions(), Caveat: caveat}
	if failure != nil {
		found.Fault = &Fault{Kind: failure.Kind, Code: failure.Code, Message: failure.Message, Hint: failure.Hint}
	}
	return found
}

func (r *realm) conditions() string {
	proxies := httpproxy.FromEnvironment()
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(nil, r.evidence.settings, proxies.HTTPProxy, proxies.HTTPSProxy, proxies.NoProxy)))
}

// NoteDiagnosis ignores one that was found under other conditions than this process has.
// An answer clears less than a test does, since doctor is run to learn why a reply has failed.
func (s *Set) NoteDiagnosis(found Diagnosis) {
	entry := s.Entry(found.Provider)
	if entry == nil {
		return
	}
	r := entry.realm(found.Realm)
	if r == nil || r.conditions() != found.Conditions {
		return
	}
	if fault := found.Fault; fault != nil {
		r.noteFailure(ByDoctor, &providers.Error{Kind: fault.Kind, Code: fault.Code, Message: fault.Message, Hint: fault.Hint})
		return
	}
	r.noteSuccess(entry.passed(ByDoctor, found.Caveat))
}
