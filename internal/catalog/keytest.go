package catalog

import "context"

// publicValidator is a providers.Validator that can run its test without a key.
type publicValidator interface {
	ValidatesWithoutKey(ctx context.Context) bool
}

// KeyTestCaveat follows a key test that has passed. It asks the upstream once more, and says
// why that test proves nothing. It is empty if the test stands.
func (e *Entry) KeyTestCaveat(ctx context.Context) string {
	validator, ok := e.Provider.(publicValidator)
	if !ok || len(e.Description.Keys) == 0 || !validator.ValidatesWithoutKey(ctx) {
		return ""
	}
	return "the model list is public, so this test proves nothing about the key"
}
