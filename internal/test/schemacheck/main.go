// Schemacheck validates the built gateway's Responses replies and events against the
// OpenAPI file of Open Responses, which is not part of the project. The model is simulated.
//
//	go run ./internal/test/schemacheck bin/x-adapter openapi.json
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/rig"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: schemacheck PATH-TO-X-ADAPTER PATH-TO-OPENAPI.JSON")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "schemacheck FAILED:", err)
		os.Exit(1)
	}
}

func run(binary, schemaFile string) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	schemas, err := loadSchemas(schemaFile)
	if err != nil {
		return err
	}

	const key = "sk-simulated"
	upstream := openaisim.New(playModel, key)
	server := httptest.NewServer(upstream)
	defer server.Close()
	var home rig.Home
	if home.Binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	if home.Dir, err = os.MkdirTemp("", "schemacheck-"); err != nil {
		return err
	}
	defer os.RemoveAll(home.Dir)
	if err := home.Declare(provider, server.URL+"/v1", key); err != nil {
		return err
	}
	gateway, err := home.Serve(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gateway.Stop()) }()

	c := &checker{url: gateway.URL + "/v1/responses", upstream: upstream, schemas: schemas}
	if err := c.checkAll(ctx); err != nil {
		return err
	}
	fmt.Printf("%d objects and events of %d kinds are valid\n", schemas.validated, len(schemas.used))
	return nil
}

type checker struct {
	url      string
	upstream *openaisim.Server
	schemas  *schemas
}

func (c *checker) checkAll(ctx context.Context) error {
	var problems []error
	note := func(what string, err error) {
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", what, err))
		}
	}
	for _, s := range scenarios {
		note(s.name+", streamed", c.checkStream(ctx, s))
		if s.upstream == nil {
			note(s.name, c.checkWhole(ctx, s))
		}
	}
	note("compact", c.checkCompact(ctx))
	note("coverage", c.schemas.requireUsed(expectedKinds))
	return errors.Join(problems...)
}

// checkWhole also fetches the stored response and its input items.
func (c *checker) checkWhole(ctx context.Context, s scenario) error {
	response, err := c.send(ctx, http.MethodPost, "", s.body(false))
	if err != nil {
		return err
	}
	path := "/" + gjson.Get(response, "id").Str
	stored, err := c.send(ctx, http.MethodGet, path, "")
	if err != nil {
		return err
	}
	list, err := c.send(ctx, http.MethodGet, path+"/input_items", "")
	if err != nil {
		return err
	}
	problems := []error{s.checkStatus(response), c.schemas.validate("ResponseResource", response), c.schemas.validate("ResponseResource", stored)}
	for _, item := range gjson.Get(list, `data.#(type!="compaction_trigger")#`).Array() { // the trigger is OpenAI's own
		problems = append(problems, c.schemas.validate("ItemField", item.Raw))
	}
	return errors.Join(problems...)
}

func (c *checker) checkStream(ctx context.Context, s scenario) error {
	if s.upstream != nil {
		c.upstream.Inject(openaisim.ChatPath, s.upstream)
	}
	stream, err := c.send(ctx, http.MethodPost, "", s.body(true))
	if err != nil {
		return err
	}
	var last string
	for line := range strings.Lines(stream) {
		data, isData := strings.CutPrefix(strings.TrimSpace(line), "data: ")
		if !isData || data == "[DONE]" {
			continue
		}
		if err := c.schemas.validateEvent(data); err != nil {
			return err
		}
		last = data
	}
	return s.checkStatus(gjson.Get(last, "response").Raw)
}

func (c *checker) checkCompact(ctx context.Context) error {
	compacted, err := c.send(ctx, http.MethodPost, "/compact", scenario{fields: history}.body(false))
	if err != nil {
		return err
	}
	if err := c.schemas.validate("CompactResource", compacted); err != nil {
		return err
	}
	return c.checkWhole(ctx, scenario{fields: `"input":` + gjson.Get(compacted, "output").Raw, status: "completed"})
}

func (c *checker) send(ctx context.Context, method, path, body string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s %s got %d: %s", method, req.URL.Path, resp.StatusCode, reply)
	}
	return string(reply), err
}
