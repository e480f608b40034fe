package ledger

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/logfile"
)

// fixture is a data directory with its log.
type fixture struct {
	t    *testing.T
	dir  string
	base string
}

func newFixture(t *testing.T) *fixture {
	dir := t.TempDir()
	return &fixture{t: t, dir: dir, base: filepath.Join(dir, "logs", "log.jsonl")}
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) logPath(day string) string {
	return filepath.Join(filepath.Dir(f.base), "log-"+day+".jsonl")
}

// log appends lines to the file of a day.
func (f *fixture) log(day string, lines ...string) {
	f.must(os.MkdirAll(filepath.Dir(f.base), 0o700))
	file, err := os.OpenFile(f.logPath(day), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	f.must(err)
	defer file.Close()
	_, err = file.WriteString(strings.Join(lines, ""))
	f.must(err)
}

func (f *fixture) edit(path string, change func(string) string) {
	data, err := os.ReadFile(path)
	f.must(err)
	f.must(os.WriteFile(path, []byte(change(string(data))), 0o600))
}

// served is the line of a request that cost one cent.
func served(at, model string) string {
	return fmt.Sprintf(`{"ts":"%s:00.000Z","message":"chat.request_completed","status":200,"model":%q,"input_tokens":10,"cost_usd":0.01}`+"\n", at, model)
}

// save does what a gateway in that zone does.
func (f *fixture) save(zone *time.Location) {
	b, err := load(filePath(f.dir))
	f.must(err)
	f.must(b.catchUp(f.t.Context(), f.base, zone))
	b.trim(time.Now())
	f.must(b.write(filePath(f.dir)))
}

func (f *fixture) report(since string, zone *time.Location) *Report {
	f.t.Helper()
	query := Query{DataDir: f.dir, LogBase: f.base, Now: time.Now().In(zone)}
	if since != "" {
		query.Since = minute(since)
	}
	report, err := query.Run(f.t.Context())
	f.must(err)
	return report
}

func minute(text string) time.Time {
	at, _ := time.Parse("2006-01-02T15:04", text)
	return at
}

func notes(report *Report) string { return strings.Join(report.Notes, "\n") }

func (f *fixture) wantRows(report *Report, want ...string) {
	f.t.Helper()
	var got []string
	for _, row := range report.Rows {
		got = append(got, fmt.Sprint(row.Day, " ", row.Model, " ", row.Requests))
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("rows = %q, want %q; notes: %s", got, want, notes(report))
	}
}

func (f *fixture) open(settings config.Log) (*Ledger, *slog.Logger) {
	writer := &logfile.Writer{}
	l := New(f.dir, writer)
	settings.File = f.base
	writer.Configure(settings)
	f.t.Cleanup(writer.Close)
	return l, slog.New(logfile.NewHandler(writer))
}

func east() *time.Location { return time.FixedZone("east", 8*3600) }

func TestRequestsAreCountedByLocalDayAndModel(t *testing.T) {
	f := newFixture(t)
	f.log("2026-03-01", `{"ts":"2026-03-01T08:00:00.000Z","message":"x-adapter daemon started"}
{"ts":"2026-03-01T09:00:00.000Z","message":"chat.request_completed","model":"b","input_tokens":100,"cached_tokens":40,"output_tokens":7,"cost_usd":0.1}
{"ts":"2026-03-01T23:00:00.000Z","message":"messages.request_completed","model":"b","input_tokens":10,"output_tokens":1,"tokens_estimated":true}
`)
	f.log("2026-03-02", `{"ts":"2026-03-02T01:00:00.000Z","message":"responses.stream_failed","model":"b","error_kind":"timeout","first_token_ms":5}
not a line of the log
{"ts":"2026-03-02T02:00:00.000Z","message":"chat.stream_failed","model":"a","error_kind":"aborted","error_code":"trae_upstream_error"}
{"ts":"2026-03-02T03:00:00.000Z","message":"http.request_failed","route":"/v1/models"}
{"ts":"2026-03-02T04:00:00.000Z","message":"chat.request_failed","model":"invented by a client","error_code":"model_not_found"}
{"ts":"2026-03-02T05:00:00.000Z","message":"chat.requ`)
	want := []Counts{
		{Requests: 1, InputTokens: 100, CachedTokens: 40, OutputTokens: 7, CostUSD: Dollars{0.1, true}},
		{Requests: 1, Errors: 1},
		{Requests: 1},
		{Requests: 2, Errors: 1, InputTokens: 10, OutputTokens: 1, Estimated: 1, CostUnknown: 2},
	}
	for range 2 {
		report := f.report("", east())
		f.wantRows(report, "2026-03-01 b 1", "2026-03-02  1", "2026-03-02 a 1", "2026-03-02 b 2")
		if !slices.EqualFunc(report.Rows, want, func(row Row, c Counts) bool { return row.Counts == c }) {
			t.Errorf("rows = %+v", report.Rows)
		}
		if total := report.Total; total.Counts != (Counts{5, 2, 110, 40, 8, 1, Dollars{0.1, true}, 2, 0}) || *total.CachedShare != 0.3636 {
			t.Errorf("total = %+v", total)
		}
		if text := notes(report); !strings.Contains(text, "1 of 5 requests are estimates") || !strings.Contains(text, "cost of 2 of 5 requests is unknown") {
			t.Errorf("notes: %s", text)
		}
		f.save(east())
		f.must(os.RemoveAll(filepath.Dir(f.base)))
	}
}

func TestAPeriodIsExactWhereTheLogReaches(t *testing.T) {
	f := newFixture(t)
	f.log("2026-03-01", served("2026-03-01T08:00", "m"), served("2026-03-01T17:00", "m"))
	f.log("2026-03-02", served("2026-03-02T01:00", "m"), served("2026-03-02T02:00", "m"), served("2026-03-02T03:00", "m"))
	f.save(east())
	want := func(since string, requests int, note string) {
		t.Helper()
		report := f.report(since, east())
		if text := notes(report); report.Total.Requests != requests || !strings.Contains(text, note) || note == "" && text != "" {
			t.Errorf("since %s: %d requests, notes: %s", since, report.Total.Requests, text)
		}
	}
	want("2026-03-01T07:00", 5, "only to 2026-03-01 16:00")
	want("2026-03-01T08:30", 4, "")
	want("2026-03-01T18:00", 3, "")
	want("2026-03-02T01:30", 2, "")

	f.must(os.Remove(f.logPath("2026-03-01")))
	want("2026-03-01T08:30", 4, "")
	want("2026-03-01T18:00", 4, "a whole day is counted there, from 2026-03-02 01:00")
	want("2026-03-02T01:30", 2, "")
}

func TestAChangeOfZoneCountsEachRequestOnce(t *testing.T) {
	f := newFixture(t)
	f.log("2026-03-31", served("2026-03-31T10:00", "m"), served("2026-03-31T20:00", "m"))
	f.save(time.UTC)
	f.log("2026-03-31", served("2026-03-31T21:00", "m"))
	f.save(east())
	f.log("2026-03-31", served("2026-03-31T22:00", "m"))
	f.save(time.FixedZone("west", -5*3600))
	f.wantRows(f.report("", time.UTC), "2026-03-31 m 4")
	f.wantRows(f.report("", east()), "2026-03-31 m 1", "2026-04-01 m 3")

	f.must(os.Remove(f.logPath("2026-03-31")))
	report := f.report("", east())
	f.wantRows(report, "2026-03-31 m 2", "2026-04-01 m 2")
	if !strings.Contains(notes(report), "time zone") {
		t.Errorf("notes: %s", notes(report))
	}
	for month, want := range map[time.Month]string{time.March: "2026-03-31 m 2", time.April: "2026-04-01 m 2"} {
		start := time.Date(2026, month, 1, 0, 0, 0, 0, east())
		report, err := Query{DataDir: f.dir, LogBase: f.base, Since: start, Until: start.AddDate(0, 1, 0), Now: time.Now().In(east())}.Run(t.Context())
		f.must(err)
		f.wantRows(report, want)
	}
}

func TestWhatUsersDoToTheLogCountsNothingTwice(t *testing.T) {
	const day = "2026-03-01"
	withoutLine := func(i int) func(*fixture) {
		return func(f *fixture) {
			f.edit(f.logPath(day), func(text string) string {
				return strings.Join(slices.Delete(strings.SplitAfter(text, "\n"), i, i+1), "")
			})
		}
	}
	move := func(f *fixture) {
		f.must(os.Rename(filepath.Dir(f.base), filepath.Join(f.dir, "moved")))
		f.base = filepath.Join(f.dir, "moved", "log.jsonl")
	}
	for name, change := range map[string]func(*fixture){
		"deleted":          func(f *fixture) { f.must(os.Remove(f.logPath(day))) },
		"emptied":          func(f *fixture) { f.must(os.Truncate(f.logPath(day), 0)) },
		"first line cut":   withoutLine(0),
		"middle line cut":  withoutLine(1),
		"moved":            move,
		"older copy moved": func(f *fixture) { withoutLine(2)(f); move(f) },
		"saved with CRLF": func(f *fixture) {
			f.edit(f.logPath(day), func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") })
		},
		"put back later": func(f *fixture) {
			f.must(os.Rename(f.logPath(day), f.logPath(day)+".away"))
			f.save(time.UTC)
			f.must(os.Rename(f.logPath(day)+".away", f.logPath(day)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.log(day, served(day+"T01:00", "m"), served(day+"T02:00", "m"), served(day+"T03:00", "m"))
			f.save(time.UTC)
			change(f)
			f.log(day, served(day+"T04:00", "m"))
			f.wantRows(f.report("", time.UTC), day+" m 4")
			f.save(time.UTC)
			f.log(day, served(day+"T00:30", "m"), served(day+"T02:30", "m")) // the clock was set back
			f.wantRows(f.report("", time.UTC), day+" m 6")
		})
	}
}

func TestDamageLosesOnlyWhatTheLogNoLongerHas(t *testing.T) {
	spoilLine := func(holding string) func(string) string {
		return func(text string) string { return strings.Replace(text, holding, "\x00\x00", 1) }
	}
	old, recent := "2026-03-01 old 1", "2026-03-02 new 3"
	for name, c := range map[string]struct {
		damage func(string) string
		want   []string
	}{
		"the header":       {spoilLine(`"version"`), []string{old, recent}},
		"a recent total":   {spoilLine(`"new"`), []string{old, recent}},
		"an old total":     {spoilLine(`"old"`), []string{recent}},
		"a mark":           {spoilLine(`log-2026-03-02`), []string{old, recent}},
		"a negative count": {func(text string) string { return strings.Replace(text, `"requests":2`, `"requests":-2`, 1) }, []string{old, recent}},
		"cut in a line":    {func(text string) string { return text[:len(text)-9] }, []string{old, recent}},
		"cut after a line": {func(text string) string { return strings.Split(text, `{"counted"`)[0] }, []string{old, recent}},
		"emptied":          {func(string) string { return "" }, []string{recent}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.log("2026-03-01", served("2026-03-01T01:00", "old"))
			f.log("2026-03-02", served("2026-03-02T01:00", "new"), served("2026-03-02T02:00", "new"))
			f.save(time.UTC)
			f.must(os.Remove(f.logPath("2026-03-01")))
			f.log("2026-03-02", served("2026-03-02T03:00", "new"))
			f.edit(filePath(f.dir), c.damage)
			for _, note := range []string{"is damaged", "were repaired"} {
				report := f.report("", time.UTC)
				f.wantRows(report, c.want...)
				if !strings.Contains(notes(report), note) {
					t.Errorf("notes: %s", notes(report))
				}
				f.save(time.UTC)
			}
			_, err := os.Stat(filePath(f.dir) + damagedSuffix)
			f.must(err)
		})
	}
}

func TestAFileSavedByAnEditorIsNotDamaged(t *testing.T) {
	f := newFixture(t)
	f.log("2026-03-01", served("2026-03-01T01:00", "m"))
	f.save(time.UTC)
	f.must(os.Remove(f.logPath("2026-03-01")))
	f.edit(filePath(f.dir), func(text string) string { return "\uFEFF" + strings.TrimSpace(strings.ReplaceAll(text, "\n", "\r\n")) })
	report := f.report("", time.UTC)
	f.wantRows(report, "2026-03-01 m 1")
	if len(report.Notes) > 0 {
		t.Errorf("notes: %s", notes(report))
	}
}

func unlogged() logfile.Request {
	return logfile.Request{Time: time.Now(), Message: "chat.request_completed", Status: 200, Model: "m"}
}

func TestAFileOfANewerVersionIsLeftAlone(t *testing.T) {
	f := newFixture(t)
	f.log("2026-03-01", served("2026-03-01T01:00", "m"))
	f.save(time.UTC)
	const newer = `{"version":2,"entries":"of another type"}` + "\n"
	f.edit(filePath(f.dir), func(string) string { return newer })
	l, _ := f.open(config.Log{})
	l.AddUnlogged(unlogged())
	l.Close()
	if data, _ := os.ReadFile(filePath(f.dir)); string(data) != newer {
		t.Errorf("the file is now %s", data)
	}
	report := f.report("", time.UTC)
	f.wantRows(report, "2026-03-01 m 1")
	if !strings.Contains(notes(report), "newer x-adapter") {
		t.Errorf("notes: %s", notes(report))
	}
}

func TestTheFileIsBounded(t *testing.T) {
	f := newFixture(t)
	f.log("2024-01-01", served("2024-01-01T01:00", "too-old"))
	f.log("2025-03-01", served("2025-03-01T02:00", "a-year-old"))
	var lines []string
	for i := range 2 * maxTotalsPerDay {
		lines = append(lines, served("2026-03-01T01:00", fmt.Sprint("m", i)))
	}
	f.log("2026-03-01", lines...)
	for i := range 2 * maxSpareMarks {
		f.log(fmt.Sprint("2026-03-01.", i+1), fmt.Sprintf(`{"part":%d}`+"\n", i))
	}
	f.save(time.UTC)
	f.must(os.RemoveAll(filepath.Dir(f.base)))
	f.save(time.UTC)

	report := f.report("", time.UTC)
	if report.Rows[0].Model != "a-year-old" || len(report.Rows) != maxTotalsPerDay+2 || report.Total.CostUSD.Amount != 10.01 {
		t.Errorf("%d rows from %+v, total %+v", len(report.Rows), report.Rows[0], report.Total)
	}
	if b, _ := load(filePath(f.dir)); len(b.marks) != maxSpareMarks {
		t.Errorf("%d marks are kept", len(b.marks))
	}
}

func TestOnlyARequestLeadsToASave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		l, log := f.open(config.Log{})
		defer l.Close()
		savedAfter := func(wait time.Duration) bool {
			time.Sleep(wait)
			synctest.Wait()
			return os.Remove(filePath(f.dir)) == nil
		}
		for range 2 {
			log.Info("chat.request_completed", "model", "m")
			l.NoteLogged()
			if savedAfter(0) || !savedAfter(saveAfter) || savedAfter(24*time.Hour) {
				t.Error("want one save, some time after the request")
			}
		}
	})
}

func TestUnloggedRequestsOutlastAFailedWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		l, _ := f.open(config.Log{})
		f.must(os.MkdirAll(filePath(f.dir), 0o700))
		for want := 1; want <= 2; want++ {
			l.AddUnlogged(unlogged())
			time.Sleep(time.Second)
			report := l.Recent(t.Context(), 31)
			if report.Total.Requests != want || report.ThisMonth.Requests != want || l.Recent(t.Context(), 31) != report {
				t.Errorf("want %d requests, and then the same report: %+v", want, report)
			}
			if !strings.Contains(notes(report), "cannot save the daily totals") {
				t.Errorf("notes: %s", notes(report))
			}
		}
		f.must(os.Remove(filePath(f.dir)))
		l.Close()
		if got := f.report("", time.UTC).Total.Requests; got != 2 {
			t.Errorf("%d requests are saved", got)
		}
	})
}

func TestAFailedWriteIsRetriedWithoutAnotherRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		l, _ := f.open(config.Log{})
		defer l.Close()
		f.must(os.MkdirAll(filePath(f.dir), 0o700))
		l.AddUnlogged(unlogged())
		time.Sleep(3*saveAfter + time.Second)
		f.must(os.Remove(filePath(f.dir)))
		time.Sleep(saveAfter)
		if got := f.report("", time.UTC).Total.Requests; got != 1 {
			t.Errorf("%d requests are saved", got)
		}
	})
}

func TestALogThatIsPrunedBeforeItIsCountedLeavesANote(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.log("1999-12-01", served("1999-12-01T01:00", "m"))
		f.must(os.MkdirAll(filePath(f.dir), 0o700))
		l, log := f.open(config.Log{RetentionDays: 1})
		defer l.Close()
		log.Info("started")
		synctest.Wait()
		if l.Problem() == "" {
			t.Error("no problem is reported")
		}
		f.must(os.Remove(filePath(f.dir)))
		time.Sleep(saveAfter + time.Second)
		report := f.report("", time.UTC)
		if l.Problem() != "" || !strings.Contains(notes(report), "On 2000-01-01, log lines were lost") {
			t.Errorf("the problem is %q; notes: %s", l.Problem(), notes(report))
		}
	})
}

func TestARequestWhoseLineIsLostIsCounted(t *testing.T) {
	f := newFixture(t)
	f.must(os.WriteFile(filepath.Dir(f.base), nil, 0o600))
	l, log := f.open(config.Log{})
	log.Info("chat.request_completed", "model", "m")
	l.Close()
	report := f.report("", time.UTC)
	if report.Total.Requests != 1 || !strings.Contains(notes(report), "log cannot be read") {
		t.Errorf("report = %+v", report)
	}
}

func TestGatewaysThatShareTheFileAndRotateTheLogAgree(t *testing.T) {
	const gateways, each = 3, 200
	f := newFixture(t)
	var group sync.WaitGroup
	for gateway := range gateways {
		l, log := f.open(config.Log{MaxFileBytes: 2000})
		group.Go(func() {
			defer l.Close()
			for i := range each {
				log.Info("chat.request_completed", "model", "m", "request_id", fmt.Sprint(gateway, "-", i))
				l.NoteLogged()
				l.AddUnlogged(unlogged())
				if i%50 == 0 {
					l.change(l.rewrite)
				}
			}
			l.change(l.rewrite)
		})
	}
	group.Wait()
	f.must(os.RemoveAll(filepath.Dir(f.base)))
	if report := f.report("", time.UTC); report.Total.Requests != 2*gateways*each || strings.Contains(notes(report), "damaged") {
		t.Errorf("%d requests; notes: %s", report.Total.Requests, notes(report))
	}
}
