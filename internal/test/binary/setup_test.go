package binary

import "testing"

func TestSetupWithoutATerminalNamesItsSteps(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	before := h.everything(t)
	wantText(t, h.fails(t, "terminal_required", "setup"),
		"x-adapter provider add", "x-adapter trae import", "x-adapter doubao login", "x-adapter install-service", "x-adapter connect")
	h.wantEverything(t, before)
}
