// Command example is the gateway with one more type of provider, "acme".
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"iter"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/cmd"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/builtin"
)

func main() {
	factory := providers.NewFactory("acme", func() settings { return settings{Timeout: time.Minute} }, open)
	factory.Commands = []providers.Command{{Name: "login", Summary: "Save the key from Acme's console", Setup: setUpLogin}}
	os.Exit(cmd.Run(os.Args[1:], append(builtin.Factories(), factory)))
}

const loginHint = "run: x-adapter acme login"

type settings struct {
	URL     string        `setting:"url"`
	APIKey  string        `setting:"api_key,secret"`
	Timeout time.Duration `setting:"timeout"`
}

type acme struct {
	settings
	client *http.Client
	// keyFile holds the key that login saved. It is used when api_key is not set.
	keyFile string
}

func open(env providers.Env, s settings) (providers.Provider, error) {
	if s.URL == "" {
		return nil, errors.New("url is required")
	}
	return &acme{settings: s, client: env.HTTP, keyFile: filepath.Join(env.DataDir, env.ID+".key")}, nil
}

func setUpLogin(flags *flag.FlagSet) func(context.Context, providers.Provider, providers.Terminal) error {
	from := flags.String("from", "/dev/stdin", "read the key from `FILE`")
	return func(_ context.Context, provider providers.Provider, terminal providers.Terminal) error {
		key, err := os.ReadFile(*from)
		if err != nil {
			return err
		}
		path := provider.(*acme).keyFile
		if err := os.WriteFile(path, bytes.TrimSpace(key), 0o600); err != nil {
			return err
		}
		terminal.Print(map[string]string{"saved": path}, func(w io.Writer) { fmt.Fprintln(w, "Saved the key in", path) })
		return nil
	}
}

// key reads the file each time, so that a new login needs no restart.
func (a *acme) key() (string, error) {
	if a.APIKey != "" {
		return a.APIKey, nil
	}
	saved, err := os.ReadFile(a.keyFile)
	if err != nil {
		return "", &providers.Error{Kind: providers.KindAuth, Code: "missing_acme_key", Message: "Acme has no key", Hint: loginHint, Err: err}
	}
	return string(saved), nil
}

func (a *acme) Describe() providers.Description {
	limit := providers.Timeout{After: a.Timeout, Setting: "timeout"}
	return providers.Description{
		Name: "Acme", DocURL: "https://acme.example/docs", CredentialHint: loginHint,
		Off:      providers.OffBut("Acme has no route for it"),
		Timeouts: providers.Timeouts{FirstEvent: limit, Idle: limit},
	}
}

func (a *acme) Models(context.Context, providers.CatalogQuery) (providers.Catalog, error) {
	return providers.Catalog{Models: []providers.Model{{ID: "small", ContextWindow: 8192}}, ValidFor: time.Hour}, nil
}

func (a *acme) Close() error { return nil }

func (a *acme) Stream(ctx context.Context, req *providers.Request) iter.Seq2[providers.Event, error] {
	return func(yield func(providers.Event, error) bool) {
		if err := a.turn(ctx, req, yield); err != nil {
			yield(providers.Event{}, err)
		}
	}
}

// turn returns nil after the Finish, and when the caller has stopped.
func (a *acme) turn(ctx context.Context, req *providers.Request, yield func(providers.Event, error) bool) error {
	if len(req.Tools) > 0 {
		return &providers.Error{Kind: providers.KindUnsupported, Code: "unsupported_tools", Message: "Acme cannot call tools"}
	}
	if req.Temperature != nil && !yield(providers.Event{Kind: providers.Dropped, Text: "temperature"}, nil) {
		return nil
	}
	key, err := a.key()
	if err != nil {
		return err
	}
	var prompt bytes.Buffer
	for _, message := range req.Messages {
		for _, part := range message.Parts {
			if part.Kind == providers.TextPart {
				prompt.WriteString(string(message.Role) + ": " + part.Text + "\n")
			}
		}
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, a.URL+"/generate", &prompt)
	if err != nil {
		return &providers.Error{Kind: providers.KindUnknown, Code: "invalid_url", Message: "Acme's url is not valid", Err: err}
	}
	post.Header.Set("Authorization", "Bearer "+key)
	resp, err := a.client.Do(post)
	if err != nil {
		return &providers.Error{Kind: providers.KindNetwork, Code: "upstream_unreachable", Message: "Acme cannot be reached", Err: err}
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return refusal(resp, key)
	}
	for lines := json.NewDecoder(resp.Body); ; {
		var line struct {
			Text string `json:"text"`
			Done bool   `json:"done"`
		}
		if err := lines.Decode(&line); err != nil { // io.EOF too: only "done" ends a reply
			return &providers.Error{Kind: providers.KindNetwork, Code: "upstream_stream_truncated", Message: "Acme's reply broke off", Err: err}
		}
		if line.Done {
			yield(providers.Event{Kind: providers.Finish, Reason: providers.Stop}, nil)
			return nil
		}
		if !yield(providers.Event{Kind: providers.Text, Text: line.Text}, nil) {
			return nil
		}
	}
}

func refusal(resp *http.Response, key string) error {
	kinds := map[int]providers.ErrorKind{400: providers.KindBadRequest, 401: providers.KindAuth, 429: providers.KindRateLimit}
	said, _ := io.ReadAll(io.LimitReader(resp.Body, 4096)) // a part will do
	return &providers.Error{
		Kind: cmp.Or(kinds[resp.StatusCode], providers.KindServer), Code: "upstream_http_error",
		Message: "Acme refused the request", Detail: strings.ReplaceAll(string(said), key, "[key]"),
	}
}
