package inspect

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/providers"
)

// listed is how many exchanges a list has. Each takes the reading of a whole file.
const listed = 30

// List is the latest exchanges, the one that ended last first.
type List struct {
	Exchanges []Row `json:"exchanges"`
	Total     int   `json:"total"`
}

// Row is one exchange of a List. For a file that cannot be read, it has only the ID and that error's code.
type Row struct {
	ID        string    `json:"id"`
	Began     time.Time `json:"began,omitzero"`
	Model     string    `json:"model,omitzero"`
	Status    int       `json:"status,omitzero"`
	ErrorCode string    `json:"errorCode,omitzero"`
	Calls     int       `json:"upstreamCalls"`
}

// Latest reads the list.
func Latest(store capture.Store) (*List, error) {
	ids, err := store.IDs()
	if err != nil {
		return nil, err
	}
	list := &List{Total: len(ids)}
	for _, id := range ids[:min(len(ids), listed)] {
		e, err := store.Read(id)
		if err != nil {
			list.Exchanges = append(list.Exchanges, Row{ID: id, ErrorCode: providers.AsError(err).Code})
			continue
		}
		list.Exchanges = append(list.Exchanges, Row{id, e.Began, e.Model, e.Status, e.ErrorCode, len(e.Upstream)})
	}
	return list, nil
}

// Describe writes the list for a person.
func (l *List) Describe(w io.Writer) {
	if l.Total == 0 {
		fmt.Fprintln(w, "No request has been captured in the last day. Run: x-adapter capture --for 10m, then send the request again.")
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tTIME\tMODEL\tCALLS\tRESULT")
	for _, row := range l.Exchanges {
		if row.Began.IsZero() {
			fmt.Fprintf(table, "%s\t\t\t\t%s\n", row.ID, row.ErrorCode)
			continue
		}
		model := shortenLine(oneLine(row.Model), 60)
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d %s\n", row.ID, row.Began.Local().Format(time.TimeOnly), model, row.Calls, row.Status, cmp.Or(oneLine(row.ErrorCode), "ok"))
	}
	_ = table.Flush() // the caller's writer does not fail
	if older := l.Total - len(l.Exchanges); older > 0 {
		fmt.Fprintf(w, "Older ones, whose IDs are in the log: %d\n", older)
	}
	fmt.Fprintln(w, "To see one, run: x-adapter inspect ID")
}
