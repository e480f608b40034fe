package config

import "testing"

func TestPricingURLIsShownWithItsVendor(t *testing.T) {
	for url, want := range map[string]string{
		"https://host/api.json#zai-cn":        "https://host/api.json#zai-cn",
		"https://me:pw@host/api.json?k=1#zai": "https://<redacted>@host/api.json?<redacted>#zai",
		"https://me:p#w@host/api.json#zai":    "https://<redacted>",
	} {
		if got := shownText("pricing_url", url); got != want {
			t.Errorf("%s is shown as %s, want %s", url, got, want)
		}
	}
}
