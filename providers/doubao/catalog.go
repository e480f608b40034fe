package doubao

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/xadapter/x-adapter/internal/doubaoaccount"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/passive"
	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/completion"
)

const (
	catalogSuffix = ".models.json"
	maxMenuDepth  = 20
	// lowestEffort is Doubao's number for the first of effortWords.
	lowestEffort = 3
)

func effortWords() []string { return []string{"low", "medium", "high"} }

// catalogRow is one model, as the cache file holds it.
type catalogRow struct {
	ID              string   `json:"id"`
	Key             string   `json:"modelItemKey"`
	Name            string   `json:"displayName"`
	ProviderID      string   `json:"providerId"`
	Levels          []string `json:"supportedReasoningLevels"`
	DefaultLevel    string   `json:"defaultReasoningLevel"`
	MaxInputTokens  int      `json:"maxInputTokens"`
	MaxOutputTokens int      `json:"maxOutputTokens"`
}

// knownModels are always listed. The account's own menu only refines them.
func knownModels() []catalogRow {
	row := func(id, key, name, providerID string) catalogRow {
		return catalogRow{id, key, name, providerID, effortWords(), "high", 256000, 32000}
	}
	return []catalogRow{
		row("work-auto", "9", "Auto", ""),
		row("work-turbo", "4", "豆包 2.1 Turbo", ""),
		row("work-pro", "5", "豆包 2.1 Pro", ""),
		row("work-orange", "6", "Orange 5.0", ""),
		row("work-gemini-flash", "1946880770", "Gemini 3.7 Flash", "cis"),
		row("work-gpt-sol", "2123520258", "GPT-5.6 Sol", "cis"),
	}
}

type modelMetadata struct {
	Key          string `json:"model_item_key"`
	ProviderID   string `json:"upstream_provider_id"`
	LocalRuntime bool   `json:"local_runtime"`
}

func (r catalogRow) model() providers.Model {
	return providers.Model{
		ID:                    r.ID,
		DisplayName:           r.Name,
		ContextWindow:         r.MaxInputTokens,
		MaxInputTokens:        r.MaxInputTokens,
		MaxOutputTokens:       r.MaxOutputTokens,
		ReasoningLevels:       r.Levels,
		DefaultReasoningLevel: r.DefaultLevel,
		Metadata:              jsonx.Marshal(modelMetadata{r.Key, r.ProviderID, true}),
	}
}

// selectionOf names the request's model and effort as Doubao does. An effort that
// the model lacks becomes the next higher one that it has, or else its highest.
func selectionOf(req *providers.Request) completion.Model {
	var metadata modelMetadata
	_ = jsonx.Unmarshal(req.Model.Metadata, &metadata) // catalogRow.model wrote it
	wanted, offered := effortNumber(cmp.Or(req.Effort, req.Model.DefaultReasoningLevel)), 0
	for _, level := range req.Model.ReasoningLevels {
		if offered = effortNumber(level); offered >= wanted {
			break
		}
	}
	return completion.Model{Key: metadata.Key, ProviderID: metadata.ProviderID, Effort: cmp.Or(offered, wanted)}
}

func effortNumber(word string) int {
	switch word {
	case "none", "minimal", "low":
		return lowestEffort
	case "medium":
		return lowestEffort + 1
	default:
		return lowestEffort + 2
	}
}

// catalog keeps the models of the current login in memory, and in a file that the
// CLI and the earlier Node tool share. Nothing stale is ever served.
type catalog struct {
	dir string
	ttl time.Duration

	memory atomic.Pointer[heldCatalog]
	asking singleflight.Group
}

type heldCatalog struct {
	identity string
	// updated has no monotonic reading, so the copy ages while a laptop sleeps.
	updated time.Time
	models  []providers.Model
}

type catalogFile struct {
	UpdatedAt int64        `json:"updatedAt"`
	Models    []catalogRow `json:"models"`
}

func (c *catalog) models(ctx context.Context, client *doubaoaccount.Client, refresh bool) (providers.Catalog, error) {
	identity := client.Identity()
	if refresh {
		c.clear()
		c.asking.Forget(identity)
	} else if models := c.load(identity); models != nil {
		return providers.Catalog{Models: models, FromCache: true}, nil
	}
	// Requests share one lookup, so it outlives the one that began it. The client's timeout bounds it.
	answer := c.asking.DoChan(identity, func() (any, error) {
		rows, err := discoverModels(context.WithoutCancel(ctx), client)
		if err != nil {
			return nil, err
		}
		file := catalogFile{UpdatedAt: time.Now().UnixMilli(), Models: rows}
		if !passive.Is(ctx) {
			_ = privatefile.Write(c.path(identity), jsonx.Indent(file)) // without the file, another process asks again
		}
		return c.remember(identity, file), nil
	})
	select {
	case result := <-answer:
		models, _ := result.Val.([]providers.Model)
		return providers.Catalog{Models: models}, result.Err
	case <-ctx.Done():
		return providers.Catalog{}, client.Broken(ctx.Err())
	}
}

func (c *catalog) path(identity string) string { return filepath.Join(c.dir, identity+catalogSuffix) }

// fresh refuses a time in the future too, which a clock that was set back leaves behind.
func (c *catalog) fresh(updated time.Time) bool {
	age := time.Since(updated)
	return age >= 0 && age < c.ttl
}

// load returns nil for a miss. A file counts only if it holds exactly the known models.
func (c *catalog) load(identity string) []providers.Model {
	if held := c.memory.Load(); held != nil && held.identity == identity && c.fresh(held.updated) {
		return held.models
	}
	var file catalogFile
	data, err := os.ReadFile(c.path(identity))
	if err != nil || jsonx.Unmarshal(data, &file) != nil || !c.fresh(time.UnixMilli(file.UpdatedAt)) {
		return nil
	}
	if !slices.EqualFunc(file.Models, knownModels(), func(a, b catalogRow) bool { return a.ID == b.ID && a.Key == b.Key }) {
		return nil
	}
	return c.remember(identity, file)
}

func (c *catalog) remember(identity string, file catalogFile) []providers.Model {
	held := &heldCatalog{identity: identity, updated: time.UnixMilli(file.UpdatedAt)}
	for _, row := range file.Models {
		slices.SortFunc(row.Levels, func(a, b string) int { return effortNumber(a) - effortNumber(b) }) // for selectionOf
		held.models = append(held.models, row.model())
	}
	c.memory.Store(held)
	return held.models
}

// clear forgets the catalogs of earlier logins too.
func (c *catalog) clear() {
	c.memory.Store(nil)
	files, _ := os.ReadDir(c.dir) // no directory, no files
	for _, file := range files {
		if strings.HasSuffix(file.Name(), catalogSuffix) {
			_ = os.Remove(filepath.Join(c.dir, file.Name())) // a refresh does not read what stays
		}
	}
}

// discoverModels reads the model menu, which Doubao shows only for a conversation.
func discoverModels(ctx context.Context, client *doubaoaccount.Client) ([]catalogRow, error) {
	rows := knownModels()
	conversation, err := client.RecentConversation(ctx)
	if err != nil || conversation == "" {
		return rows, err
	}
	var reply jsonx.Value
	err = client.Call(ctx, doubaoaccount.Request{
		Path:           "/alice/slot/action_bar_v3/brief_list",
		ConversationID: conversation,
		Body: struct {
			LanguageCode   string `json:"language_code"`
			BotID          string `json:"bot_id"`
			ConversationID string `json:"conversation_id"`
		}{"zh", doubaoaccount.BotID, conversation},
	}, &reply)
	if err != nil {
		return nil, err
	}
	menu := modelMenu{}
	if menu.collect(reply, maxMenuDepth); len(menu) == 0 {
		return nil, client.Invalid("a model menu without models")
	}
	for i, row := range rows {
		if entry, ok := menu[row.Key]; ok {
			rows[i] = entry.refine(row)
		}
	}
	return rows, nil
}

// modelMenu holds the entries of the menu by key.
type modelMenu map[string]menuEntry

type menuEntry struct {
	Key    jsonx.Value `json:"model_item_key"`
	Name   jsonx.Value `json:"name"`
	Extra  jsonx.Value `json:"model_extra_params"`
	Effort jsonx.Value `json:"reasoning_effort_config"`
}

// collect looks everywhere, since the menu's place in the reply is not stable.
func (m modelMenu) collect(value jsonx.Value, depth int) {
	if depth < 0 {
		return
	}
	var children []jsonx.Value
	switch value.Kind() {
	case '[':
		_ = jsonx.Unmarshal(value, &children) // any array fits
	case '{':
		var entry menuEntry
		if jsonx.Unmarshal(value, &entry) == nil && jsonx.Text(entry.Key) != "" && jsonx.Text(entry.Name) != "" {
			m[jsonx.Text(entry.Key)] = entry
		}
		for _, member := range jsonx.Members(value) {
			children = append(children, member.Value)
		}
	}
	for _, child := range children {
		m.collect(child, depth-1)
	}
}

// refine keeps the row's own value for whatever the entry lacks or garbles.
func (e menuEntry) refine(row catalogRow) catalogRow {
	var extra struct {
		ProviderID string `json:"provider_id"`
	}
	var effort struct {
		Default jsonx.Value `json:"default_level"`
		Options []struct {
			Level jsonx.Value `json:"level"`
		} `json:"option_list"`
	}
	_, _ = jsonx.Unmarshal(e.Extra, &extra), jsonx.Unmarshal(e.Effort, &effort)
	row.Name, row.ProviderID = jsonx.Text(e.Name), cmp.Or(extra.ProviderID, row.ProviderID)

	var levels []string
	for _, word := range effortWords() {
		number := strconv.Itoa(effortNumber(word))
		for _, option := range effort.Options {
			if jsonx.Text(option.Level) == number {
				levels = append(levels, word)
				break
			}
		}
		if jsonx.Text(effort.Default) == number {
			row.DefaultLevel = word
		}
	}
	if levels != nil {
		row.Levels = levels
	}
	if !slices.Contains(row.Levels, row.DefaultLevel) {
		row.DefaultLevel = row.Levels[len(row.Levels)-1]
	}
	return row
}
