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

// A question is all that is known of a failure whose prior bugs are wanted.
type question struct {
	// causes starts with the main one. others are symptoms and the like.
	causes, others []report.Cause
	runs, tests    []string
	self           *tracker.Bug
	// text is empty if no text is to be ranked. written says that a person wrote
	// it, as a bug or a paste: only for such text were the weights fitted.
	text    rank.Document
	written bool
	when    time.Time
	payload payload
	// listing asks for the nearest bugs, not only those worth a reader's time.
	listing bool
	limit   int
}

// Annotate sets r.Bugs, and remarks on an index that is empty or stale.
func (ix *Index) Annotate(ctx context.Context, r *report.Report, about Subject, c report.Clearance) error {
	q := &question{when: ix.now(), limit: maxShown}
	q.takeReport(r)
	switch {
	case about.Bug != nil:
		q.takeBug(about.Bug.Cleared(c))
	case strings.TrimSpace(about.Text) != "":
		q.takePaste(about.Text)
	case len(q.causes) == 0 && r.Verdict != report.Failed:
		return nil // nothing to look for
	}
	var err error
	if r.Bugs, err = ix.answer(ctx, q, c, time.Time{}); err != nil {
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

func (q *question) takeReport(r *report.Report) {
	q.causes, q.others = slices.Concat(r.Causes, r.Notes), r.Symptoms
	if len(q.causes) > 0 {
		top := &q.causes[0]
		q.text = rank.Document{Title: top.Title, Component: top.Owner}
		for _, e := range top.Evidence[:min(len(top.Evidence), 3)] {
			q.text.Body += e.Text + "\n"
		}
	}
	const fallout = 10 // so many tests fail for a reason that none of them names
	if len(r.FailedTests) <= fallout {
		for _, t := range r.FailedTests {
			q.tests = append(q.tests, t.Name)
		}
	}
	if run := r.Run; run != nil {
		if run.BuildID != "" {
			q.runs = []string{run.Job + "/" + run.BuildID}
		}
		q.when, q.payload = cmp.Or(run.Started, q.when), payloadOfRun(run)
	}
}

func (q *question) takeBug(b *tracker.Bug) {
	stored := redacted(b)
	b = &stored
	q.self, q.written, q.when = b, true, cmp.Or(b.Created, q.when)
	q.text = rank.Document{ID: b.ID, Title: b.Title, Body: b.Body, Component: b.Component, Versions: b.Versions}
	q.runs = append(q.runs, runsIn(b.Text())...)
	q.payload = cmp.Or(q.payload, payloadOfText(b.Title+"\n"+b.Body, b.Versions))
}

// takePaste has no title to go by, so the cause's stands in for it.
func (q *question) takePaste(text string) {
	text = redacted(&tracker.Bug{Body: text}).Body
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	q.text.Title, q.text.Body, q.written = cmp.Or(q.text.Title, cut(first, maxTitle)), q.text.Body+text, true
	q.runs = append(q.runs, runsIn(text)...)
	q.payload = cmp.Or(q.payload, payloadOfText(text, nil))
}

// SimilarOptions adjust Similar.
type SimilarOptions struct {
	Limit int
	// AsFiled answers as on the day on which the bug was filed.
	AsFiled   bool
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
		if asOf = b.Created; asOf.IsZero() {
			return nil, fmt.Errorf("%s: the day on which it was filed is not known", id)
		}
		b.Resolved = time.Time{}
		rewind(b, asOf)
	}
	catalogue := ix.library.Catalogue()
	q := &question{when: ix.now(), listing: true, limit: options.Limit}
	q.causes = specific(matchers.Findings(catalogue, b.Title+"\n\n"+b.Body))
	for _, c := range b.Comments {
		q.causes = append(q.causes, specific(matchers.Findings(catalogue, c.Body))...)
	}
	q.takeBug(b)
	found, err := ix.answer(ctx, q, options.Clearance, asOf)
	if !options.AsFiled {
		ix.checkFixes(ctx, found)
	}
	return found, err
}

// Known returns, for each cause, the bugs that are tied to it by a person, by its
// signature or by its fingerprint. It ranks no text, and so is quick.
func (ix *Index) Known(ctx context.Context, causes []report.Cause, c report.Clearance) ([][]report.Bug, error) {
	known := make([][]report.Bug, len(causes))
	err := ix.read(ctx, c, time.Time{}, func(r *reader) error {
		for i, cause := range causes {
			found, err := ix.inquire(r, &question{causes: []report.Cause{cause}, limit: maxShown})
			if err != nil {
				return err
			}
			known[i] = slices.DeleteFunc(found, func(b report.Bug) bool { return b.Relation == report.Similar })
		}
		return nil
	})
	return known, err
}

// Search returns the bugs that best match some words or a pasted error.
func (ix *Index) Search(ctx context.Context, text string, limit int, c report.Clearance) ([]report.Bug, error) {
	if b, err := ix.Get(ctx, text, c); err == nil {
		b.Relation, b.Why = report.Similar, "has this id"
		return []report.Bug{b}, nil
	}
	text = redacted(&tracker.Bug{Body: strings.TrimSpace(text)}).Body
	q := &question{causes: specific(matchers.Findings(ix.library.Catalogue(), text)), when: ix.now(), listing: true, limit: limit}
	q.text.Title, q.text.Body, _ = strings.Cut(text, "\n")
	return ix.answer(ctx, q, c, time.Time{})
}

func (ix *Index) answer(ctx context.Context, q *question, c report.Clearance, asOf time.Time) (found []report.Bug, err error) {
	err = ix.read(ctx, c, asOf, func(r *reader) error {
		found, err = ix.inquire(r, q)
		return err
	})
	return found, err
}

func (ix *Index) inquire(r *reader, q *question) ([]report.Bug, error) {
	in := &inquiry{reader: r, question: q, model: ix.model, leads: map[string]*lead{}}
	if err := in.follow(); err != nil {
		return nil, err
	}
	return ix.relate(in)
}
