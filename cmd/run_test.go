package cmd

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/xadapter/x-adapter/providers"
)

func TestEveryJoinedErrorIsPrinted(t *testing.T) {
	cause := errors.Join(errors.New("a private cause"), errors.New("another"))
	refused := &providers.Error{Code: "refused", Message: "it was refused", Hint: "try again", Err: cause}
	lost := &providers.Error{Code: "not_saved", Message: "the renewed sign-in is lost"}
	err := errors.Join(refused, fmt.Errorf("close: %w", errors.Join(errors.New("disk full"), lost)))

	want := []string{"refused: it was refused; try again", "disk full", "not_saved: the renewed sign-in is lost"}
	if got := describeFailures(err); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
