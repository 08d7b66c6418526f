package seen

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

const (
	// DefaultLimit is how many runs a Result lists unless the Query says otherwise.
	DefaultLimit = 200
	// minLetters is the fewest letters and digits that are worth looking for.
	minLetters = 3
)

// A Query says what to look for. Make it with ParseQuery, and then set Limit and Offset if need be.
type Query struct {
	history.Search
	// Age is how the query gave Since, such as "14d". It is empty for all recorded runs.
	Age string
}

// ParseQuery reads a query as people write it. jobs is a regular expression, and since is an age
// such as "14d", a date or "all". Both may be empty, which means all. Its errors are for the user.
func ParseQuery(text, jobs, since string, now time.Time) (Query, error) {
	q := Query{Search: history.Search{Limit: DefaultLimit}}
	var err error
	if q.Text, err = parseText(text); err != nil {
		return q, err
	}
	if jobs != "" {
		if q.Jobs, err = regexp.Compile(jobs); err != nil {
			return q, fmt.Errorf("jobs must be a regular expression: %w", err)
		}
	}
	if since != "" && since != "all" {
		q.Age = since
		if q.Since, err = history.ParseSince(since, now); err != nil {
			return q, fmt.Errorf("since: %w", err)
		}
	}
	return q, nil
}

// parseText returns a text as recorded runs would have it: redacted, on one line, and without
// the marks of a quote that was cut.
func parseText(text string) (string, error) {
	text = strings.Join(strings.Fields(redact.String(strings.ToValidUTF8(text, ""))), " ")
	text = strings.Trim(text, "… ")
	letters := 0
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			letters++
		}
	}
	switch {
	case letters < minLetters:
		return "", fmt.Errorf("give a piece of an error or of a test's name, with at least %d letters or digits", minLetters)
	case utf8.RuneCountInString(text) > report.MaxQuote:
		return "", fmt.Errorf("give a piece of one line, of at most %d characters; to look up a whole log, triage it",
			report.MaxQuote)
	}
	return text, nil
}

// InJob returns the same query for the runs of one job.
func (q Query) InJob(job string) Query {
	q.Jobs = regexp.MustCompile("^" + regexp.QuoteMeta(job) + "$")
	return q
}

// Path returns the address of the query's page below the site's root.
func (q Query) Path() string {
	values := url.Values{"q": {q.Text}}
	if q.Jobs != nil {
		values.Set("jobs", q.Jobs.String())
	}
	if q.Age != "" {
		values.Set("since", q.Age)
	}
	if q.Offset > 0 {
		values.Set("offset", strconv.Itoa(q.Offset))
	}
	return "seen?" + values.Encode()
}
