package doubao

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/completion"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

const (
	sampleCatalogFile = "e7757eae13b24eb6.models.json"
	sampleMenuIDs     = "auto pro gemini-flash sample-unlisted"
	builtInIDs        = "auto turbo pro orange gemini-flash gpt-sol"
	brokenMenu        = `{"code":710010202,"msg":"system error"}`
)

// menuSite answers in memory, after a second of synctest's clock.
type menuSite struct {
	t        *testing.T
	account  *doubaoaccount.Account
	provider *provider
	cache    *catalog.Cache
	menu     string
}

// withMenuSite runs test with the sample login, at the time of the sample cache file.
func withMenuSite(t *testing.T, test func(*testing.T, *menuSite)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.UnixMilli(1767323045678)))
		s := &menuSite{t: t}
		s.restart()
		s.menu = s.read("testdata/catalog.response.json")
		var err error
		s.account, err = doubaoaccount.New(doubaoaccount.Defaults(), t.TempDir(), &http.Client{Transport: s})
		s.check(err)
		s.provider = &provider{account: s.account, settings: settings{CacheDir: t.TempDir(), ModelCacheTTL: time.Minute}}
		s.check(privatefile.Write(s.account.Path(), []byte(s.read("testdata/config.json"))))
		test(t, s)
	})
}

func (s *menuSite) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *menuSite) read(path string) string {
	data, err := os.ReadFile(path)
	s.check(err)
	return string(data)
}

func (s *menuSite) file() string {
	return filepath.Join(s.provider.settings.CacheDir, sampleCatalogFile)
}

// restart leaves the files only.
func (s *menuSite) restart() { s.cache = &catalog.Cache{Log: slog.New(slog.DiscardHandler)} }

func (s *menuSite) RoundTrip(r *http.Request) (*http.Response, error) {
	if body, _ := io.ReadAll(r.Body); string(body) != `{"language_code":"zh","bot_id":"7338286299411103781"}` {
		s.t.Errorf("%s is asked with %s", r.URL.Path, body)
	}
	time.Sleep(time.Second)
	reply := httptest.NewRecorder()
	reply.Body.WriteString(s.menu)
	return reply.Result(), r.Context().Err()
}

func (s *menuSite) ask(ctx context.Context, refresh bool) (providers.Catalog, error) {
	return s.cache.Models(ctx, s.provider, providers.CatalogQuery{Refresh: refresh})
}

// list wants these IDs, which it takes without "work-", from the cache or not.
func (s *menuSite) list(ids string, fromCache bool) providers.Catalog {
	s.t.Helper()
	got, err := s.ask(s.t.Context(), false)
	if err != nil || got.FromCache != fromCache || idsOf(got) != ids {
		s.t.Fatalf("got %q, FromCache %v, %v; want %q", idsOf(got), got.FromCache, err, ids)
	}
	return got
}

func idsOf(list providers.Catalog) string {
	var ids []string
	for _, model := range list.Models {
		ids = append(ids, strings.TrimPrefix(model.ID, "work-"))
	}
	return strings.Join(ids, " ")
}

// menuOf is a menu whose Work mode has these further fields, and whose shared list has these entries.
func menuOf(mode string, shared ...string) string {
	return `{"code":0,"data":{"entry_list":[{"active_switch_conf":{"menu_conf_v2":{"mode_list":{"item_list":[{"agent_mode":"1"` + mode +
		`}]},"model_list":{"item_list":[` + strings.Join(shared, ",") + `]}}}}]}}`
}

func entryOf(key, name string, more ...string) string {
	return fmt.Sprintf(`{"model_item_key":%q,"name":%q%s}`, key, name, strings.Join(more, ""))
}

func TestTheMenuIsTheList(t *testing.T) {
	auto, pro := entryOf("9", "Auto"), entryOf("5", "Pro")
	for name, c := range map[string][2]string{
		"supported keys":      {menuOf(`,"support_models":[5,"404"]`, auto, pro), "pro"},
		"supported objects":   {menuOf(`,"support_models":[{"model_item_key":"9"}]`, auto, pro), "auto"},
		"own and shared":      {menuOf(`,"model_list":{"item_list":[`+pro+`]}`, auto, pro), "pro auto"},
		"a key as a number":   {menuOf("", `{"model_item_key":2123520258,"name":"Renamed"}`), "gpt-sol"},
		"locked or disabled":  {menuOf("", auto, entryOf("5", "", `,"subscribe_config":{"need_upgrade":1}`), entryOf("4", "", `,"disabled":true`)), "auto"},
		"a menu that moved":   {`{"data":{"bar":[{"x":[` + pro + `,{"model_item_key":"9"}]}]}}`, "pro"},
		"a dated key":         {menuOf("", entryOf("person-deepseek-v4-1-flash-261017", "x"), entryOf("seed-lite-7b", "x")), "deepseek-v4-1-flash seed-lite-7b"},
		"a name":              {menuOf("", entryOf("5255447810", " Orange 5.5 (新)")), "orange-5-5"},
		"no ASCII in a name":  {menuOf("", entryOf("77", "豆包")), "77"},
		"a reserved name":     {menuOf("", entryOf("77", "Pro"), entryOf("person-auto-260101", "x")), "77 person-auto-260101"},
		"a shared name":       {menuOf("", entryOf("77", "Lite"), entryOf("person-lite-260101", "x")), "77 person-lite-260101"},
		"a reserved key":      {menuOf("", entryOf("pro", "x")), keyDigest(catalogRow{Key: "pro"})},
		"entries of any type": {menuOf("", "null", "7", `{"name":"x"}`, auto), "auto"},
	} {
		t.Run(name, func(t *testing.T) {
			withMenuSite(t, func(t *testing.T, s *menuSite) {
				s.menu = c[0]
				if got := s.list(c[1], false); got.Warning != nil {
					t.Error(got.Warning)
				}
			})
		})
	}
}

func TestSelectionFollowsTheMenu(t *testing.T) {
	withMenuSite(t, func(t *testing.T, s *menuSite) {
		s.menu = s.read("testdata/menu.response.json")
		live := s.list("auto sample-v2 sample-5-5", false)
		if !strings.Contains(live.Shape, "rows_locked=1 rows_received=4 rows_dropped=1") {
			t.Errorf("the shape is %q", live.Shape)
		}
		if v2 := live.Models[1]; !slices.Equal(v2.ReasoningLevels, []string{"low", "high", "max"}) || v2.MaxInputTokens != 65536 || v2.ContextWindow != 65536 {
			t.Errorf("got %+v", v2)
		}
		s.restart()
		cached := s.list("auto sample-v2 sample-5-5", true)
		if !reflect.DeepEqual(cached.Models, live.Models) {
			t.Errorf("the file has %+v\nDoubao has %+v", cached.Models, live.Models)
		}

		const extra = `{"total_window_size":"300000","memory_profile":"sample","model_type":"custom","provider_id":"sample"}`
		want := []completion.Model{
			{Key: "9", ItemID: 9},
			{Key: "person-sample-v2-260101", ItemID: 10001, ProviderID: "sample", Extra: extra},
			{Key: "5000000001", ItemID: 10001},
		}
		for effort, levels := range map[string][3]int{
			"": {8, 5, 5}, "none": {3, 3, 3}, "minimal": {3, 3, 3}, "low": {3, 3, 3},
			"medium": {8, 5, 4}, "high": {5, 5, 5}, "xhigh": {5, 7, 5}, "max": {5, 7, 5},
		} {
			for i, model := range cached.Models {
				want[i].Effort = levels[i]
				if got := selectionOf(&providers.Request{Model: model, Effort: effort}); got != want[i] {
					t.Errorf("%s at %q: %+v, want %+v", model.ID, effort, got, want[i])
				}
			}
		}
	})
}

func TestAnUnreadableMenuGivesTheBuiltInListAndAWarning(t *testing.T) {
	for menu, wantShape := range map[string]string{
		brokenMenu:                               "codes=710010202",
		"<html>":                                 "status=200",
		`{"code":0,"data":{"bars":["FAKE"]}}`:    "unknown=data.bars:array",
		menuOf("", `{"key":"9","name":"FAKE"}`):  "rows_received=1 rows_dropped=1 unknown=model.key:string",
		menuOf(`,"support_models":["9"]`, `"x"`): "rows_dropped=1",
	} {
		withMenuSite(t, func(t *testing.T, s *menuSite) {
			s.menu = menu
			got := s.list(builtInIDs, false)
			if got.Warning == nil || got.Warning.Hint == "" || !strings.Contains(got.Shape, wantShape) || strings.Contains(got.Shape, "FAKE") {
				t.Errorf("%s: the warning is %v, and the shape %q", menu, got.Warning, got.Shape)
			}
			if auto := selectionOf(&providers.Request{Model: got.Models[0], Effort: "medium"}); auto.Effort != 8 {
				t.Errorf("got %+v", auto)
			}
			s.list(builtInIDs, true)
			if files, _ := os.ReadDir(s.provider.settings.CacheDir); len(files) > 0 {
				t.Errorf("it has written %v", files)
			}
		})
	}
}

func TestTheLastMenuOutlastsAFailure(t *testing.T) {
	withMenuSite(t, func(t *testing.T, s *menuSite) {
		s.list(sampleMenuIDs, false)
		stored := s.read(s.file())
		s.menu = brokenMenu
		time.Sleep(time.Hour)
		s.restart()
		for _, refresh := range []bool{false, true} {
			if got, err := s.ask(t.Context(), refresh); err != nil || idsOf(got) != sampleMenuIDs || got.Warning == nil || s.read(s.file()) != stored {
				t.Errorf("with refresh %v: %+v, %v", refresh, got, err)
			}
		}
		s.menu = menuOf("", entryOf("9", "Auto"))
		time.Sleep(s.provider.settings.ModelCacheTTL)
		if got := s.list("auto", false); got.Warning != nil {
			t.Error(got.Warning)
		}
	})
}

func TestARefusedLoginHasNoModels(t *testing.T) {
	for menu, code := range map[string]string{`{"code":710012001}`: "invalid_doubao_credentials", `{"code":710022004}`: "doubao_verification_required"} {
		withMenuSite(t, func(t *testing.T, s *menuSite) {
			s.list(sampleMenuIDs, false)
			s.menu = menu
			if _, err := s.ask(t.Context(), true); err == nil || providers.AsError(err).Code != code {
				t.Errorf("got %v, want %s", err, code)
			}
		})
	}
}

func TestTheNodeToolsFileStandsInForTheMenu(t *testing.T) {
	withMenuSite(t, func(t *testing.T, s *menuSite) {
		s.check(privatefile.Write(s.file(), []byte(s.read("testdata/"+sampleCatalogFile))))
		working := s.menu
		s.menu = brokenMenu
		pro := s.list(builtInIDs, false).Models[2]
		if got := selectionOf(&providers.Request{Model: pro}); pro.DisplayName != "Sample Pro" || got != (completion.Model{Key: "5", Effort: 4}) {
			t.Errorf("got %+v for %+v", got, pro)
		}
		s.menu = working
		s.restart()
		s.list(sampleMenuIDs, false)
	})
}

func TestCatalogIgnoresADamagedFile(t *testing.T) {
	for _, content := range []string{
		`{"updatedAt":`, `{"updatedAt":1767323045678,"models":[{"id":"work-auto"}]}`,
		`{"version":1,"updatedAt":1767323045678,"models":[{"id":"work-auto","modelItemKey":"9"}]}`,
	} {
		withMenuSite(t, func(_ *testing.T, s *menuSite) {
			s.check(privatefile.Write(s.file(), []byte(content)))
			s.menu = brokenMenu
			s.list(builtInIDs, false)
		})
	}
}

func TestCatalogFollowsTheClockAndTheLogin(t *testing.T) {
	withMenuSite(t, func(t *testing.T, s *menuSite) {
		s.list(sampleMenuIDs, false)
		s.check(os.RemoveAll(s.provider.settings.CacheDir))
		s.list(sampleMenuIDs, true)
		time.Sleep(s.provider.settings.ModelCacheTTL)
		s.list(sampleMenuIDs, false)

		s.check(s.account.Save(doubaoaccount.Credential{Cookie: "sessionid=another"}))
		working := s.menu
		s.menu = brokenMenu
		s.list(builtInIDs, false) // never another login's menu
		s.menu = working
		_, err := s.ask(t.Context(), true)
		s.check(err)
		if _, err := os.Stat(s.file()); err == nil {
			t.Error("a refresh has kept the earlier login's file")
		}
	})
}

func TestAHangUpIsNotCachedAsAFailureOfTheMenu(t *testing.T) {
	withMenuSite(t, func(t *testing.T, s *menuSite) {
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := s.ask(impatient, false); err == nil {
			t.Error("the request outlived its context")
		}
		s.list(sampleMenuIDs, false)
	})
}
