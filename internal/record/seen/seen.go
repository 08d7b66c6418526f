// Package seen answers "has this been seen before?": which recorded runs hold a piece of an error
// or of a test's name, and which bugs go with it.
package seen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/record/textindex"
	"github.com/prow-lookout/lookout/report"
)

// A Result is the answer to a Query. Its JSON form is a stable interface.
type Result struct {
	// Query is the text that was looked for, redacted.
	Query string `json:"query"`
	history.Sightings
	// Bugs are those of the causes that quote the text, and then others that quote it themselves.
	Bugs []report.Bug `json:"bugs"`

	// Asked is the whole query.
	Asked Query `json:"-"`
}

// Find answers a query with the runs and bugs that the audience may see.
func Find(
	ctx context.Context, h *history.History, index *bugs.Index, q Query, audience report.Clearance,
) (*Result, error) {
	if err := h.Regroup(ctx); err != nil {
		return nil, err
	}
	sightings, err := h.Search(ctx, q.Search, audience)
	if err != nil {
		return nil, err
	}
	r := &Result{Query: q.Text, Sightings: *sightings, Bugs: []report.Bug{}, Asked: q}
	ofCauses, err := index.Known(ctx, commonestCauses(r.Runs), audience)
	if err != nil {
		return nil, fmt.Errorf("look up the causes' bugs: %w", err)
	}
	quoting, err := bugsQuoting(ctx, index, q.Text, audience)
	if err != nil {
		return nil, fmt.Errorf("look for bugs that quote the text: %w", err)
	}
	for _, b := range append(slices.Concat(ofCauses...), quoting...) {
		isListed := slices.ContainsFunc(r.Bugs, func(have report.Bug) bool { return have.ID == b.ID })
		if !isListed && len(r.Bugs) < maxBugs {
			r.Bugs = append(r.Bugs, b)
		}
	}
	return r, nil
}

const (
	maxBugs = 5
	// maxCauses is how many causes are looked up in the bug index.
	maxCauses = 3
	// rankedBugs is how many of the bugs that are most like the text are checked for quoting it.
	rankedBugs = 10
)

// commonestCauses returns the specific causes that most of the runs have.
func commonestCauses(runs []history.Sighting) []report.Cause {
	var causes []report.Cause
	count := map[string]int{}
	for _, run := range runs {
		if c := run.Cause; c != nil && !c.Generic {
			if count[c.Fingerprint] == 0 {
				causes = append(causes, *c)
			}
			count[c.Fingerprint]++
		}
	}
	slices.SortStableFunc(causes, func(a, b report.Cause) int {
		return cmp.Compare(count[b.Fingerprint], count[a.Fingerprint])
	})
	return causes[:min(len(causes), maxCauses)]
}

// bugsQuoting returns bugs whose title, description or comments hold text.
func bugsQuoting(ctx context.Context, index *bugs.Index, text string, audience report.Clearance) ([]report.Bug, error) {
	alike, err := index.Search(ctx, text, rankedBugs, audience)
	if err != nil {
		return nil, err
	}
	var quoting []report.Bug
	for _, b := range alike {
		stored, err := index.Stored(ctx, b.ID, audience)
		if errors.Is(err, bugs.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if strings.Contains(textindex.Fold(stored.Text()), textindex.Fold(text)) {
			b.Relation, b.Why = report.Similar, "quotes this text"
			quoting = append(quoting, b)
		}
	}
	return quoting, nil
}
