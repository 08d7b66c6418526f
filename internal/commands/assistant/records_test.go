package assistant

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/report"
)

func TestSeenFindsWhatTriageRecorded(t *testing.T) {
	f := newFixture(t)
	c := f.connect()
	c.answer("seen", arguments{"text": "turn the crank"}, "no recorded run")
	var link string
	for i := range seenRuns + 1 {
		ended := time.Now().Add(time.Duration(i-60) * time.Minute)
		files := gcstest.Finished("FAILURE", ended, "error: failed to turn the crank\n")
		link = f.gcs.PutRun(job, fmt.Sprint(i+1), files)
		c.answer("triage", arguments{"input": link})
	}
	c.answer("seen", arguments{"text": "turn the crank", "since": "1d"}, "6 runs of 1 job", "Runs (5 of 6)", link)
	c.answer("seen", arguments{"text": "turn the crank", "jobs": "gcp"}, "no recorded run")
}

func TestSimilarBugsTakesAKeyOrAText(t *testing.T) {
	f := newFixture(t)
	public, cleared := f.connect(), f.connect("jira:Staff")
	const message = "error: failed to turn the crank: no such device"
	public.answer("similar_bugs", arguments{"input": message}, "No bug", "The bug index is empty")

	bug := func(id, title string, r report.Restriction) *tracker.Bug {
		return &tracker.Bug{
			ID: id, URL: "https://issues.example.com/browse/" + id, Title: title, Body: "{code}\n" + message + "\n{code}",
			Status: "New", Created: time.Now(), Restriction: r,
		}
	}
	filed := []*tracker.Bug{
		bug("DEMO-1", "The crank is stuck", ""), bug("DEMO-2", "The crank does not turn", ""),
		bug("DEMO-3", "The secret crank", "jira:Staff"),
		{ID: "DEMO-4", Title: "The crank has the wrong colour", Body: "It should be blue.", Created: time.Now()},
	}
	if _, err := f.lookout.Pipeline().Bugs.Import(t.Context(), slices.Values(filed), func(bugs.Tally) {}); err != nil {
		t.Fatal(err)
	}
	for _, input := range []string{"DEMO-1", "https://issues.redhat.com/browse/DEMO-1", message} {
		args := arguments{"input": input}
		text := public.answer("similar_bugs", args,
			"DEMO-2 <https://issues.example.com/browse/DEMO-2> (open, ", "does not turn")
		if strings.Contains(text, "DEMO-3") {
			t.Errorf("a restricted bug is listed: %s", text)
		}
		if strings.Contains(text, "DEMO-4") {
			t.Errorf("an unrelated bug is listed: %s", text)
		}
		cleared.answer("similar_bugs", args, "DEMO-3")
	}
	public.answer("similar_bugs", arguments{"input": "DEMO-4"}, "No bug in the index matches it well")
	public.refuses("similar_bugs", arguments{"input": "DEMO-3"}, bugs.ErrNotFound.Error())
}

func TestDigestOfManyCausesIsCutAndSaysSo(t *testing.T) {
	f := newFixture(t)
	past := historytest.New(t, f.lookout.Pipeline().DB)
	for _, category := range []report.Category{report.Upgrade, report.Infra} {
		for part := range strings.FieldsSeq("axle belt crank dial fan gear hinge lever motor nozzle pulley rotor") {
			message := fmt.Sprintf("the %s of the %s is stuck %s", part, category, strings.Repeat("and stays so ", 9))
			past.Add(past.Pass("4.21", "4.22", "aws", time.Hour, past.Failing(category, message)))
		}
	}
	c := f.connect()
	c.answer("digest", arguments{"from": "2026-07-13", "to": "2026-07-13"},
		"24 of 24 runs failed", "Product (top 8 of 12)", "Infrastructure (top 8 of 12)", "left out for length",
		"\n    https://prow.example.com/view/gs/results/logs/")
	c.answer("digest", arguments{"from": "2026-07-13", "to": "2026-07-13", "jobs": "gcp"}, "no data", "any other day")
	c.answer("digest", arguments{"to": "2026-07-01"}, "no data", "last day with runs is 2026-07-13")
}
