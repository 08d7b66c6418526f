package compat

import (
	"strings"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/internal/record/seen"
)

// checkSearch looks for a run by a piece of its quote.
func (w *world) checkSearch(t *testing.T) {
	query, err := seen.ParseQuery(`node: "master-1" didn't show up`, periodic, "all", time.Now())
	must(t, err)
	found, err := seen.Find(t.Context(), w.history, w.bugs, query, nil)
	must(t, err)
	if found.Count == 0 || found.FirstRun.BuildID != failedRun || !strings.Contains(found.FirstRun.Text, "static pod") {
		t.Errorf("a search of the runs found %+v", found)
	}
}
