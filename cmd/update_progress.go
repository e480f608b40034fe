package cmd

import (
	"fmt"
	"io"
	"time"
)

// progressLine gives each step of an update a line, and redraws that of the download.
type progressLine struct {
	out   io.Writer
	step  string
	drawn time.Time
}

func (p *progressLine) Step(doing string) {
	p.end()
	p.step = printable(doing) + "…"
	fmt.Fprint(p.out, p.step)
}

func (p *progressLine) Downloaded(done, total int64) {
	if done != total && time.Since(p.drawn) < 100*time.Millisecond {
		return
	}
	p.drawn = time.Now()
	const megabyte = 1e6
	if total > 0 {
		fmt.Fprintf(p.out, "\r%s %3d%% of %.1f MB", p.step, 100*done/total, float64(total)/megabyte)
	} else {
		fmt.Fprintf(p.out, "\r%s %.1f MB", p.step, float64(done)/megabyte)
	}
}

func (p *progressLine) end() {
	if p.step != "" {
		fmt.Fprintln(p.out)
	}
	p.step = ""
}
