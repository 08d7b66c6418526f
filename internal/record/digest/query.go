package digest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"time"

	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/record/history"
)

// A Query says which runs a digest covers. The zero Query is the last 24 hours of upgrade jobs.
type Query struct {
	// Name is that of a configured digest.
	Name string
	// Jobs is a regular expression that matches anywhere in a job's name.
	Jobs string
	// From is included and To is not. To is now by default, and From a day before it.
	From, To time.Time
	// Batch is set for a digest of a series, which includes the runs that were recorded too late for the previous one.
	Batch *history.Batch
}

// batchFormat is how the address of a digest's page gives its Batch.
const batchFormat = "%d-%d-%d"

func formatBatch(b *history.Batch) string {
	return fmt.Sprintf(batchFormat, b.Previous, b.Last, b.Since.Unix())
}

// ParseBatch reads the batch in the address of a digest's page. It is nil for "".
func ParseBatch(s string) (*history.Batch, error) {
	if s == "" {
		return nil, nil
	}
	var (
		b     history.Batch
		since int64
	)
	if _, err := fmt.Sscanf(s, batchFormat, &b.Previous, &b.Last, &since); err != nil {
		return nil, fmt.Errorf("batch: %q is not from the link in a digest", s)
	}
	b.Since = time.Unix(since, 0)
	return &b, nil
}

// ParseQuery reads a query as people write it. from and to are UTC dates, both
// included, or RFC 3339 times, which are in UTC if they have no zone. Anything may be empty.
func ParseQuery(jobs, from, to string) (Query, error) {
	q := Query{Jobs: jobs}
	_, err := q.pattern()
	if err != nil {
		return q, err
	}
	if q.From, err = parseTime(from, 0); err != nil {
		return q, fmt.Errorf("from: %w", err)
	}
	if q.To, err = parseTime(to, history.Day); err != nil {
		return q, fmt.Errorf("to: %w", err)
	}
	if from != "" && to != "" && !q.From.Before(q.To) {
		return q, fmt.Errorf("the period from %s to %s ends before it starts", from, to)
	}
	return q, nil
}

// firstYear keeps out the year 1, whose start is the zero time and so would mean "not given".
const firstYear = 1000

// parseTime reads a time or a date. timeOfDay is added to a date.
func parseTime(s string, timeOfDay time.Duration) (time.Time, error) {
	if s == "" {
		return time.Time{}, nil
	}
	// A browser's form gives a time without a zone, and without seconds if they are 0.
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		t, err := time.Parse(layout, s)
		switch {
		case err != nil:
			continue
		case t.Year() < firstYear:
			return time.Time{}, fmt.Errorf("%q is before the year %d", s, firstYear)
		case layout == time.DateOnly:
			return t.Add(timeOfDay), nil
		}
		return t, nil
	}
	return time.Time{}, fmt.Errorf("%q is neither a date like 2026-07-13 nor a time like 2026-07-13T08:00:00Z", s)
}

func (q Query) pattern() (*regexp.Regexp, error) {
	pattern, err := regexp.Compile(q.Jobs)
	if err != nil {
		return nil, fmt.Errorf("jobs: not a regular expression: %w", withoutPreamble(err))
	}
	return pattern, nil
}

// withoutPreamble returns a pattern's error without the words "error parsing regexp".
func withoutPreamble(err error) error {
	if e, ok := errors.AsType[*syntax.Error](err); ok {
		return fmt.Errorf("%s: `%s`", e.Code, e.Expr)
	}
	return err
}

// withDefaults fills in the fields that are not set.
func (q Query) withDefaults(now time.Time) Query {
	q.Jobs = cmp.Or(q.Jobs, config.UpgradeJobs)
	if q.To.IsZero() {
		q.To = now.UTC().Truncate(time.Second).Add(time.Second)
		if !q.From.Before(q.To) {
			q.To = q.From.Add(history.Day)
		}
	}
	if q.From.IsZero() {
		q.From = q.To.Add(-history.Day)
	}
	q.From, q.To = withinJSON(q.From), withinJSON(q.To)
	return q
}

// withinJSON returns the nearest time that RFC 3339 can express. The end of 9999-12-31 is not one.
func withinJSON(t time.Time) time.Time {
	if _, err := t.MarshalJSON(); err == nil {
		return t
	}
	if t.UTC().Year() > 9999 {
		return time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
	}
	return t.UTC()
}
