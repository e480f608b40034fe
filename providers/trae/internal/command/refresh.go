package command

import (
	"context"
	"fmt"
	"io"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

type refreshResult struct {
	Refreshed bool               `json:"refreshed"`
	Provider  string             `json:"provider"`
	Realm     traeaccount.Realm  `json:"realm"`
	ExpiresAt traeaccount.Millis `json:"expires_at"`
}

func refresh(ctx context.Context, account *traeaccount.Account, terminal providers.Terminal) error {
	renewed, err := account.Refresh(ctx)
	if err != nil {
		return err
	}
	result := refreshResult{Refreshed: true, Provider: "trae", Realm: renewed.Realm, ExpiresAt: renewed.Tokens.ExpiresAt}
	terminal.Print(result, func(w io.Writer) {
		fmt.Fprintf(w, "Renewed. The new token lasts until %s.\n", result.ExpiresAt.Time().Local().Format("2006-01-02 15:04 MST"))
	})
	return nil
}
