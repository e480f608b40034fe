package doctor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/internal/logfile"
)

const (
	shapesPeriod = 7 * 24 * time.Hour
	// shapesOfEachKind is how many different shapes of one provider's requests, and of its lists, are kept.
	shapesOfEachKind = 3
)

// seenShape is one shape, with where it was seen. Until it is printed, none of it is known to be safe.
type seenShape struct {
	provider, realm string
	subject         subject
	// when is zero for this run.
	when               time.Time
	code, upstreamCode string
	shape              string
}

// subject is what a shape describes.
type subject string

const (
	failedRequest subject = "failed request"
	partlyRead    subject = "reply understood in part"
	fetchedList   subject = "model list"
	failedList    subject = "failed model list"
)

func (s seenShape) sameKindAs(other seenShape) bool {
	return s.provider == other.provider && s.realm == other.realm && s.subject == other.subject
}

func (s seenShape) repeats(other seenShape) bool {
	return s.sameKindAs(other) && s.code == other.code && s.shape == other.shape
}

// loggedShapes returns the latest of each kind, newest first. With an error, it returns those that it had read.
func (e *checker) loggedShapes(ctx context.Context) ([]seenShape, error) {
	type kind struct {
		provider, realm string
		subject         subject
	}
	latest := map[kind][]seenShape{}
	err := logfile.Exchanges(ctx, e.logFile(), time.Now().Add(-shapesPeriod), func(line logfile.Exchange) {
		seen := seenShape{
			provider: line.Provider, realm: line.Realm, subject: subjectOf(line), when: line.Request.Time,
			code: line.Request.Code, upstreamCode: line.UpstreamCode, shape: cmp.Or(line.Shape, line.ReplyShape),
		}
		if seen.subject != "" {
			key := kind{seen.provider, seen.realm, seen.subject}
			latest[key] = keepLatest(latest[key], seen)
		}
	})
	var all []seenShape
	for _, kept := range latest {
		all = append(all, kept...)
	}
	slices.SortFunc(all, newestFirst)
	return all, err
}

// subjectOf is empty for a request that its client interrupted.
func subjectOf(exchange logfile.Exchange) subject {
	line := exchange.Request
	switch {
	case exchange.ReplyShape != "":
		return partlyRead
	case line.Message == logfile.CatalogFetched:
		return fetchedList
	case line.Message == logfile.CatalogFailed, line.Message == logfile.CatalogFallback:
		return failedList
	case line.Failed():
		return failedRequest
	default:
		return ""
	}
}

func keepLatest(kept []seenShape, seen seenShape) []seenShape {
	if i := slices.IndexFunc(kept, seen.repeats); i < 0 {
		kept = append(kept, seen)
	} else if seen.when.After(kept[i].when) {
		kept[i] = seen
	}
	slices.SortFunc(kept, newestFirst)
	return kept[:min(len(kept), shapesOfEachKind)]
}

func newestFirst(a, b seenShape) int { return b.when.Compare(a.when) }
