package bugs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/internal/bugs/rank"
	"github.com/prow-lookout/lookout/matchers"
	"github.com/prow-lookout/lookout/report"
)

// What a report shows at most.
const (
	maxShown   = 5
	maxSimilar = 3
)

// A Subject is what a report is about, if that is a bug or a paste. The zero
// Subject is a run or a must-gather.
type Subject struct {
	Bug  *tracker.Bug
	Text string
}

// A query holds what is known of a failure whose prior bugs are wanted.
type query struct {
	// causes starts with the main cause.
	causes, symptoms []report.Cause
	// runs holds JOB/ID of the runs that failed, and tests the names of the failed tests.
	runs, tests []string
	// self is the bug that is being triaged, if any.
	self *tracker.Bug
	// text is what the ranker compares. It is empty if no text is to be ranked.
	text rank.Document
	// byPerson says that text is a bug or a paste. The ranker's weights were fitted only on such text.
	byPerson bool
	when     time.Time
	payload  payload
	// listNearest asks for the nearest bugs, even if they are too far to show in a report.
	listNearest bool
	// minCoverage leaves out those of the nearest bugs that have a smaller share of the text.
	minCoverage float64
	limit       int
}

// Annotate sets r.Bugs, and remarks on an index that is empty or stale.
func (ix *Index) Annotate(ctx context.Context, r *report.Report, about Subject, c report.Clearance) error {
	q := &query{when: ix.now(), limit: maxShown}
	q.addReport(r)
	switch {
	case about.Bug != nil:
		q.addBug(about.Bug.Cleared(c))
	case strings.TrimSpace(about.Text) != "":
		q.addPaste(about.Text)
	case len(q.causes) == 0 && r.Verdict != report.Failed:
		return nil // nothing to look for
	}
	var err error
	r.Bugs, err = ix.find(ctx, q, c, time.Time{})
	if err != nil {
		return err
	}
	ix.checkFixes(ctx, r.Bugs)
	remarks, err := ix.Remarks(ctx)
	for _, remark := range remarks {
		if !slices.Contains(r.Remarks, remark) {
			r.Remarks = append(r.Remarks, remark)
		}
	}
	return err
}

func (q *query) addReport(r *report.Report) {
	q.causes = slices.Concat(r.Causes, r.Notes)
	q.symptoms = r.Symptoms
	if len(q.causes) > 0 {
		top := &q.causes[0]
		q.text = rank.Document{Title: top.Title, Component: top.Owner}
		for _, e := range top.Evidence[:min(len(top.Evidence), 3)] {
			q.text.Body += e.Text + "\n"
		}
	}
	const maxTests = 10 // when more tests fail, the reason is one that none of their names shows
	if len(r.FailedTests) <= maxTests {
		for _, t := range r.FailedTests {
			q.tests = append(q.tests, t.Name)
		}
	}
	if run := r.Run; run != nil {
		if run.BuildID != "" {
			q.runs = []string{run.Job + "/" + run.BuildID}
		}
		q.when = cmp.Or(run.Started, q.when)
		q.payload = payloadOfRun(run)
	}
}

func (q *query) addBug(b *tracker.Bug) {
	stored := redacted(b)
	b = &stored
	q.self = b
	q.byPerson = true
	q.when = cmp.Or(b.Created, q.when)
	q.text = rank.Document{ID: b.ID, Title: b.Title, Body: b.Body, Component: b.Component, Versions: b.Versions}
	q.runs = append(q.runs, runsIn(b.Text())...)
	q.payload = cmp.Or(q.payload, payloadOfText(b.Title+"\n"+b.Body, b.Versions))
}

// addPaste adds pasted text. A paste has no title, so the cause's title is used, or else the first line.
func (q *query) addPaste(text string) {
	text = redacted(&tracker.Bug{Body: text}).Body
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	q.text.Title = cmp.Or(q.text.Title, truncate(first, maxTitle))
	q.text.Body += text
	q.byPerson = true
	q.runs = append(q.runs, runsIn(text)...)
	q.payload = cmp.Or(q.payload, payloadOfText(text, nil))
}

// SimilarOptions adjust Similar.
type SimilarOptions struct {
	Limit int
	// AsFiled answers as on the day on which the bug was filed.
	AsFiled bool
	// OnlyClose leaves out the bugs that are too far to show in a report.
	OnlyClose bool
	Clearance report.Clearance
}

// Similar returns the bugs that are nearest to one in the index, best first.
func (ix *Index) Similar(ctx context.Context, id string, options SimilarOptions) ([]report.Bug, error) {
	b, err := ix.Stored(ctx, id, options.Clearance)
	if err != nil {
		return nil, err
	}
	var asOf time.Time
	if options.AsFiled {
		asOf = b.Created
		if asOf.IsZero() {
			return nil, fmt.Errorf("%s: the day on which it was filed is not known", id)
		}
		b.Resolved = time.Time{}
		rewind(b, asOf)
	}
	catalogue := ix.library.Catalogue()
	q := &query{when: ix.now(), listNearest: !options.OnlyClose, limit: options.Limit}
	q.causes = specific(matchers.Findings(catalogue, b.Title+"\n\n"+b.Body))
	for _, c := range b.Comments {
		q.causes = append(q.causes, specific(matchers.Findings(catalogue, c.Body))...)
	}
	q.addBug(b)
	found, err := ix.find(ctx, q, options.Clearance, asOf)
	if !options.AsFiled {
		ix.checkFixes(ctx, found)
	}
	return found, err
}

// Known returns, for each cause, the bugs that are tied to it by a person, by its
// signature or by its fingerprint. It ranks no text, and so is quick.
func (ix *Index) Known(ctx context.Context, causes []report.Cause, c report.Clearance) ([][]report.Bug, error) {
	failures := make([]Failure, len(causes))
	for i, cause := range causes {
		failures[i].Cause = cause
	}
	return ix.KnownIn(ctx, failures, c)
}

// A Failure is a cause, and a run that shows it. Only the run's versions and phase are used.
type Failure struct {
	Cause report.Cause
	Run   report.Run
}

// KnownIn is Known for causes in runs, whose payloads tell a regression or a missing backport from a duplicate.
func (ix *Index) KnownIn(ctx context.Context, failures []Failure, c report.Clearance) ([][]report.Bug, error) {
	known := make([][]report.Bug, len(failures))
	err := ix.read(ctx, c, time.Time{}, func(r *reader) error {
		for i, f := range failures {
			q := &query{causes: []report.Cause{f.Cause}, payload: payloadOfRun(&f.Run), limit: maxShown}
			found, err := ix.findIn(r, q)
			if err != nil {
				return err
			}
			known[i] = slices.DeleteFunc(found, func(b report.Bug) bool { return b.Relation == report.Similar })
		}
		return nil
	})
	return known, err
}

// Search returns the bugs that best match some words or a pasted error, however poor the best match is.
func (ix *Index) Search(ctx context.Context, text string, limit int, c report.Clearance) ([]report.Bug, error) {
	return ix.searchText(ctx, text, &query{limit: limit}, c)
}

// goodCoverage is the share of a search's words that a good match has, with rare words counting most.
const goodCoverage = 0.7

// GoodMatches is Search without the bugs that share only a small part of the text.
func (ix *Index) GoodMatches(ctx context.Context, text string, limit int, c report.Clearance) ([]report.Bug, error) {
	return ix.searchText(ctx, text, &query{limit: limit, minCoverage: goodCoverage}, c)
}

// searchText completes q with a text, and answers it.
func (ix *Index) searchText(ctx context.Context, text string, q *query, c report.Clearance) ([]report.Bug, error) {
	if b, err := ix.Get(ctx, text, c); err == nil {
		b.Relation = report.Similar
		b.Why = "has this id"
		return []report.Bug{b}, nil
	}
	text = redacted(&tracker.Bug{Body: strings.TrimSpace(text)}).Body
	q.when, q.listNearest = ix.now(), true
	q.causes = specific(matchers.Findings(ix.library.Catalogue(), text))
	q.text.Title, q.text.Body, _ = strings.Cut(text, "\n")
	return ix.find(ctx, q, c, time.Time{})
}

// find answers a query in a transaction of its own. Unless asOf is zero, it answers as of that time.
func (ix *Index) find(ctx context.Context, q *query, c report.Clearance, asOf time.Time) ([]report.Bug, error) {
	var found []report.Bug
	err := ix.read(ctx, c, asOf, func(r *reader) (err error) {
		found, err = ix.findIn(r, q)
		return err
	})
	return found, err
}

func (ix *Index) findIn(r *reader, q *query) ([]report.Bug, error) {
	s := &search{reader: r, query: q, model: ix.model, candidates: map[string]*candidate{}}
	if err := s.collect(); err != nil {
		return nil, err
	}
	return ix.results(s)
}
