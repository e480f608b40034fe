package binary

import (
	"bufio"
	"context"
	"os"
	"strings"
	"testing"
)

func TestLogs(t *testing.T) {
	const (
		started = `{"ts":"2026-01-01T23:59:59.000Z","level":"info","message":"x-adapter daemon started","pid":7}` + "\n"
		failed  = `{"ts":"2026-01-02T00:00:01.000Z","level":"error","message":"chat.request_failed","request_id":"xa_1"}` + "\n"
		served  = `{"ts":"2026-01-02T00:00:02.000Z","level":"info","message":"chat.request_completed","request_id":"xa_2"}` + "\n"
	)
	h := newHome(t)
	h.write(t, tomlFile, "[log]\nfile = '~/elsewhere/x.jsonl'\nmistake = 1")
	h.write(t, "elsewhere/x-2026-01-01.jsonl", started+"not JSON\n")
	h.write(t, "elsewhere/x-2026-01-02.jsonl", failed+`{"ts":"20`)
	h.write(t, "elsewhere/x-2026-01-02.1.jsonl", served)
	for command, want := range map[string]string{
		"logs":                     started + failed + served,
		"logs -n all":              started + failed + served,
		"logs -n 2":                failed + served,
		"logs -n 0":                "",
		"logs -n 1 --request xa_1": failed,
		"logs --request xa_3":      "",
	} {
		if got := h.ok(t, strings.Fields(command)...); got != want {
			t.Errorf("%s printed:\n%swant:\n%s", command, got, want)
		}
	}
	h.fails(t, "invalid_usage", "logs", "-n", "-1")
	h.fails(t, "invalid_usage", "logs", "--request", "")
}

func TestLogsFollowsALogThatDoesNotExistYet(t *testing.T) {
	h := newHome(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := h.Command(ctx, h.Binary, "logs", "-f")
	output, err := cmd.StdoutPipe()
	if cmd.Stderr = cmd.Stdout; err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(output)
	lines.Scan()
	wantText(t, lines.Text(), "No lines to show")
	for _, part := range []string{"2026-01-01", "2026-01-01.1", "2026-01-02"} {
		h.write(t, ".x-adapter/logs/x-adapter-"+part+".jsonl", `{"message":"`+part+`"}`+"\n")
		lines.Scan()
		wantText(t, lines.Text(), `"`+part+`"`)
	}
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Error(err)
	}
	if err := cmd.Wait(); err != nil {
		t.Errorf("after Ctrl-C: %v", err)
	}
}
