package binary

import (
	"strings"
	"testing"
)

func TestAChainHasItsMembersHighestPrices(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.write(t, tomlFile, "aliases.main = ['p-a', 'p-b']\n"+listing("p", "a", "b")+
		"model.a = {input_price = 1, output_price = 9, cache_read_price = 0.1}\nmodel.b = {input_price = 2, output_price = 3}\n")
	_, chain, _ := strings.Cut(strings.Join(strings.Fields(h.ok(t, "--json", "models")), ""), `"id":"main"`)
	wantText(t, chain, `"prices":{"input":2,"output":9,"cacheRead":null,"cacheWrite":null}`)
}
