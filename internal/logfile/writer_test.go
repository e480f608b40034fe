package logfile

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/config"
)

// The clock of synctest starts at midnight UTC on this day.
const today = "log-2000-01-01.jsonl"

// fixture is a Writer with a directory of its own.
type fixture struct {
	*Writer
	t        *testing.T
	dir      string
	reported []error
}

func onFakeClock(t *testing.T, settings config.Log, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, dir: filepath.Join(t.TempDir(), "logs")}
		f.Writer = &Writer{OnError: func(err error) { f.reported = append(f.reported, err) }}
		settings.File = f.path("log.jsonl")
		f.Configure(settings)
		defer f.Close()
		test(f)
	})
}

func (f *fixture) path(name string) string { return filepath.Join(f.dir, name) }

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) log(lines ...string) {
	f.t.Helper()
	for _, line := range lines {
		_, err := f.Write([]byte(line + "\n"))
		f.must(err)
	}
}

// add appends to a file behind the Writer's back.
func (f *fixture) add(name, text string) {
	f.t.Helper()
	f.must(os.MkdirAll(f.dir, 0o700))
	file, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	f.must(err)
	_, err = file.WriteString(text)
	f.must(errors.Join(err, file.Close()))
}

func (f *fixture) want(files map[string]string) {
	f.t.Helper()
	entries, err := os.ReadDir(f.dir)
	f.must(err)
	got := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(f.path(entry.Name()))
		f.must(err)
		got[entry.Name()] = string(data)
	}
	if !maps.Equal(got, files) {
		f.t.Errorf("files = %q\nwant    %q", got, files)
	}
}

func TestAFullFileIsFollowedByTheNextPart(t *testing.T) {
	onFakeClock(t, config.Log{MaxFileBytes: 8}, func(f *fixture) {
		f.log("one", "two", "longer than a file", "six")
		f.Close() // as at a restart
		f.log("ten")
		f.want(map[string]string{today: "one\ntwo\n", "log-2000-01-01.1.jsonl": "longer than a file\n", "log-2000-01-01.2.jsonl": "six\nten\n"})
	})
}

func TestANewDayStartsANewFile(t *testing.T) {
	onFakeClock(t, config.Log{}, func(f *fixture) {
		time.Sleep(24*time.Hour - time.Second)
		f.log("late")
		time.Sleep(time.Second)
		f.log("early")
		f.want(map[string]string{today: "late\n", "log-2000-01-02.jsonl": "early\n"})
	})
}

func TestTheLogIsPrivate(t *testing.T) {
	onFakeClock(t, config.Log{}, func(f *fixture) {
		f.log("one")
		for path, want := range map[string]os.FileMode{f.dir: 0o700, f.path(today): 0o600} {
			info, err := os.Stat(path)
			if f.must(err); info.Mode().Perm() != want {
				f.t.Errorf("%s has the mode %v, want %v", path, info.Mode().Perm(), want)
			}
		}
	})
}

func TestOldFilesArePrunedAndNoOthers(t *testing.T) {
	onFakeClock(t, config.Log{RetentionDays: 2}, func(f *fixture) {
		for _, name := range []string{"log-1999-12-29.jsonl", "log-1999-12-29.1.jsonl", "log-1999-12-30.jsonl", "other-1999-01-01.jsonl"} {
			f.add(name, "")
		}
		f.log("one")
		f.want(map[string]string{"log-1999-12-30.jsonl": "", "other-1999-01-01.jsonl": "", today: "one\n"})
	})
}

func TestTheTotalIsPrunedOldestFirstOnceAMinute(t *testing.T) {
	onFakeClock(t, config.Log{MaxFileBytes: 4, MaxTotalBytes: 8}, func(f *fixture) {
		f.add("log-2000-01-01.9.jsonl", "old\n")
		f.log("one", "two")
		f.want(map[string]string{"log-2000-01-01.9.jsonl": "old\n", "log-2000-01-01.10.jsonl": "one\n", "log-2000-01-01.11.jsonl": "two\n"})
		time.Sleep(time.Minute)
		f.log("six")
		f.want(map[string]string{"log-2000-01-01.11.jsonl": "two\n", "log-2000-01-01.12.jsonl": "six\n"})
	})
}

func TestPruningSparesTheActiveFile(t *testing.T) {
	onFakeClock(t, config.Log{MaxTotalBytes: 1}, func(f *fixture) {
		f.add("log-2031-01-01.jsonl", "from a wrong clock\n")
		f.log("one")
		f.want(map[string]string{today: "one\n"})
	})
}

func TestNoLineIsLostAfterTheUserClearsTheLog(t *testing.T) {
	for name, clear := range map[string]func(*fixture) error{
		"file deleted":      func(f *fixture) error { return os.Remove(f.path(today)) },
		"directory deleted": func(f *fixture) error { return os.RemoveAll(f.dir) },
		"file emptied":      func(f *fixture) error { return os.Truncate(f.path(today), 0) },
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, config.Log{MaxFileBytes: 8}, func(f *fixture) {
				f.log("one")
				f.must(clear(f))
				f.log("two", "six")
				f.want(map[string]string{today: "two\nsix\n"})
			})
		})
	}
}

func TestALineTornByACrashDoesNotSpoilTheNext(t *testing.T) {
	onFakeClock(t, config.Log{}, func(f *fixture) {
		f.add(today, "one\ntw")
		f.log("six")
		f.want(map[string]string{today: "one\ntw\nsix\n"})
	})
}

func TestADirectoryThatCannotBeMadeIsReportedOnceEachTime(t *testing.T) {
	onFakeClock(t, config.Log{}, func(f *fixture) {
		for outage := 1; outage <= 2; outage++ {
			f.must(errors.Join(os.RemoveAll(f.dir), os.WriteFile(f.dir, nil, 0o600)))
			f.log("lost", "lost")
			f.must(os.Remove(f.dir))
			f.log("back")
			if f.want(map[string]string{today: "back\n"}); len(f.reported) != outage {
				f.t.Errorf("reported after outage %d: %v", outage, f.reported)
			}
		}
	})
}

// A limit on file size stands in for a full disk: the kernel takes part of a line and refuses the rest.
func TestAFullDiskLeavesWholeLinesAndRecovers(t *testing.T) {
	onFakeClock(t, config.Log{}, func(f *fixture) {
		const room = 4 << 20 // the limit holds for every file of this process
		filler := strings.Repeat("x", room-4)
		f.log(filler)

		var usual syscall.Rlimit
		f.must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
		f.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: usual.Max}))
		f.log("does not fit", "nor does this")
		f.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
		f.log("back")

		data, err := os.ReadFile(f.path(today))
		f.must(err)
		if rest := strings.TrimPrefix(string(data), filler); rest != "\nback\n" || len(f.reported) != 1 {
			f.t.Errorf("after the filler comes %.40q, with the reported %v; want one line and one complaint", rest, f.reported)
		}
	})
}
