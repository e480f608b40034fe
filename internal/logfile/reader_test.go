package logfile

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/xadapter/x-adapter/internal/config"
)

func (f *fixture) reader(requestID string, last int) *Reader {
	r := &Reader{Base: f.path("log.jsonl"), RequestID: requestID}
	f.must(r.SkipToLast(f.t.Context(), last))
	return r
}

func (f *fixture) read(r *Reader) (lines []string) {
	f.must(r.Read(f.t.Context(), func(line []byte) { lines = append(lines, string(line)) }))
	return lines
}

func (f *fixture) wantRead(r *Reader, want ...string) {
	f.t.Helper()
	if got := f.read(r); !slices.Equal(got, want) {
		f.t.Errorf("read %q, want %q", got, want)
	}
}

func TestTheLastLinesAreFoundWhereverTheyLie(t *testing.T) {
	f := &fixture{t: t, dir: t.TempDir()}
	rapid.Check(t, func(t *rapid.T) {
		f.must(os.RemoveAll(f.dir))
		request := rapid.SampledFrom([]string{"", "xa_1"}).Draw(t, "request")
		var want []string
		for _, name := range []string{"log-1999-12-31.jsonl", today, "log-2000-01-01.2.jsonl", "log-2000-01-01.10.jsonl"} {
			var text []string
			for range rapid.IntRange(0, 5).Draw(t, "lines") {
				id := rapid.SampledFrom([]string{"xa_1", "xa_12"}).Draw(t, "id")
				padding := strings.Repeat("x", rapid.SampledFrom([]int{0, 0, blockBytes - 38, blockBytes + 1}).Draw(t, "padding"))
				line := fmt.Sprintf(`{"request_id":%q,"n":%d,"p":"%s"}`, id, len(want), padding)
				if rapid.Bool().Draw(t, "valid") {
					if request == "" || request == id {
						want = append(want, line)
					}
				} else {
					line = rapid.SampledFrom([]string{"", "\x00\x00", "panic: xa_1", "[1]", line[:len(line)-1]}).Draw(t, "junk")
				}
				text = append(text, line)
			}
			end := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end")
			f.add(name, strings.Join(text, end)+rapid.SampledFrom([]string{end, ""}).Draw(t, "file end"))
		}
		n := rapid.SampledFrom([]int{0, 1, 2, 3, 5, 99, All}).Draw(t, "n")
		want = want[len(want)-min(n, len(want)):]
		if got := f.read(f.reader(request, n)); !slices.Equal(got, want) {
			t.Fatalf("read %.40q, want %.40q", got, want)
		}
	})
}

func TestFollowingMissesAndRepeatsNothing(t *testing.T) {
	onFakeClock(t, config.Log{MaxFileBytes: 16, RetentionDays: 1}, func(f *fixture) {
		r, count := f.reader("", 10), 0
		logAndRead := func(lines int) {
			f.t.Helper()
			var written []string
			for range lines {
				count++
				written = append(written, fmt.Sprintf(`{"n":%d}`, count))
			}
			f.log(written...)
			f.wantRead(r, written...)
		}
		logAndRead(0) // there is no log yet
		logAndRead(1)
		logAndRead(5) // three parts
		logAndRead(0)
		time.Sleep(72 * time.Hour) // a new day, and the old files are pruned
		logAndRead(3)
		f.must(os.RemoveAll(f.dir)) // the parts count from the start again
		logAndRead(0)
		logAndRead(1)
	})
}

func TestFollowingWaitsForTheRestOfALineAndSeesAFileEmptied(t *testing.T) {
	f := &fixture{t: t, dir: t.TempDir()}
	f.add(today, `{"n":1}`+"\n"+`{"n"`)
	r := f.reader("", 5)
	f.wantRead(r, `{"n":1}`)
	f.add(today, ":2}\n")
	f.wantRead(r, `{"n":2}`)
	f.must(os.WriteFile(f.path(today), []byte(`{"n":3}`+"\n"), 0o600))
	f.wantRead(r, `{"n":3}`)
}

func TestReadable(t *testing.T) {
	for line, want := range map[string]string{
		`{"ts":"2026-01-02T03:04:05.678Z","level":"warn","message":"chat.stream_failed","status":504,"error":"no reply","ids":["a"]}`: `2026-01-02 11:04:05 WARN  chat.stream_failed status=504 error="no reply" ids=["a"]`,
		`{"message":"a\nb\u001b[2J","k\u009b":"\u202e","ts":7,"empty":""}`:                                                            `"a\nb\x1b[2J" "k\u009b"="\u202e" ts=7 empty=""`,
	} {
		if got := Readable([]byte(line), time.FixedZone("", 8*3600)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
