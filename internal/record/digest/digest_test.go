package digest_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/digest"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
	"github.com/prow-lookout/lookout/report"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// filed knows one bug, that of Console.
type filed struct{}

func (filed) Status(context.Context) (bugs.Status, error) { return bugs.Status{Bugs: 1}, nil }

func (filed) KnownIn(_ context.Context, failures []bugs.Failure, _ report.Clearance) ([][]report.Bug, error) {
	known := make([][]report.Bug, len(failures))
	for i, f := range failures {
		if f.Cause.Title == historytest.Console {
			known[i] = []report.Bug{{ID: "DEMO-7", URL: "https://jira.example.com/browse/DEMO-7", Status: "New",
				Relation: report.Duplicate}}
		}
	}
	return known, nil
}

type fixture struct {
	*historytest.Fixture
	t   *testing.T
	cfg *config.Config
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	return fixture{historytest.New(t, storetest.Open(t, storetest.SQLite(t))), t, config.Default()}
}

// yesterday returns the digest of the day before the fixture's clock.
func (f fixture) yesterday(audience ...report.Restriction) *digest.Digest {
	f.t.Helper()
	q, err := digest.ParseQuery("", "2026-07-13", "2026-07-13")
	if err != nil {
		f.t.Fatal(err)
	}
	d, err := digest.NewMaker(f.History, filed{}, f.cfg).Make(f.t.Context(), q, audience)
	if err != nil {
		f.t.Fatal(err)
	}
	return d
}

// add records n runs of one job. They fail of message, unless that is "".
func (f fixture) add(
	n int, variant string, ago time.Duration, message string, changes ...historytest.Change,
) (last *report.Report) {
	if message != "" {
		changes = append([]historytest.Change{f.Failing(report.Upgrade, message)}, changes...)
	}
	for range n {
		last = f.Add(f.Pass("4.22", "5.0", variant, ago, changes...))
	}
	return last
}

func write(t *testing.T, d *digest.Digest, format render.Format) string {
	t.Helper()
	var out, indented bytes.Buffer
	if err := d.Write(&out, format, render.Options{}); err != nil {
		t.Fatal(err)
	}
	if json.Indent(&indented, out.Bytes(), "", " ") == nil {
		return indented.String()
	}
	return out.String()
}

func standings(d *digest.Digest) (lines []string) {
	for _, g := range append(d.Groups, d.Gone...) {
		lines = append(lines, fmt.Sprintf("%d %s %s", g.Count, g.Status, g.Title))
	}
	return lines
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestAMorning(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		f := fixture{historytest.New(t, db), t, config.Default()}
		f.cfg.Web.PublicURL = "https://lookout.example.com"
		f.cfg.History.ReleaseController = "https://ARCH.releases.example.com"
		f.cfg.History.Blocking = []string{"gcp"}
		f.Week()
		d := f.yesterday()
		for _, format := range []render.Format{render.FormatText, render.FormatMarkdown, render.FormatSlack,
			render.FormatJSON} {
			got, file := write(t, d, format), filepath.Join("testdata", "morning."+string(format))
			if *update {
				if err := os.WriteFile(file, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			equal(t, got, string(want))
		}
	})
}

func TestQuietDaysTakeOneLine(t *testing.T) {
	f := newFixture(t)
	line := func(want string) {
		t.Helper()
		d := f.yesterday()
		equal(t, write(t, d, render.FormatText), "Upgrade jobs, 13 Jul 2026: "+want+"\n")
		equal(t, len(d.Messages()), 1)
	}
	// These fall just outside the day, or its jobs, or its audience.
	f.add(1, "aws", 0, historytest.Drain)
	f.add(1, "aws", history.Day+time.Second, historytest.Drain)
	f.add(1, "aws", time.Hour, historytest.Drain, func(r *report.Report) { r.Run.Job = "unit" })
	f.add(1, "aws", time.Hour, historytest.Drain, historytest.Restricted)
	line("no data. No run of these jobs was recorded.")
	equal(t, f.yesterday("bucket:private").Failed, 1)

	f.add(1, "aws", time.Hour, historytest.Drain, func(r *report.Report) { r.Run.Result = report.Aborted })
	line("no results, only 1 aborted run.")
	f.add(1, "aws", history.Day, "")
	f.add(1, "aws", time.Second, "")
	line("2 runs passed and none failed.")
}

func TestOnlyACauseExplainsARun(t *testing.T) {
	f := newFixture(t)
	f.add(1, "aws", time.Hour, historytest.Drain)
	f.add(1, "aws", time.Hour, "the disk of the shop is full", func(r *report.Report) { r.Causes[0].Generic = true })
	f.add(1, "aws", time.Hour, `Test "widgets scale" failed`, func(r *report.Report) { r.Causes[0].Shallow = true })
	f.add(1, "aws", time.Hour, "a guess at the shop's till",
		func(r *report.Report) { r.Causes[0].Confidence = report.Low })
	d := f.yesterday()
	equal(t, []int{d.Failed, d.Explained, d.Shallow}, []int{4, 2, 1})
	if text := write(t, d, render.FormatText); !strings.Contains(text,
		"50% of the failures are explained, and another 25% show only a symptom") {
		t.Error(text)
	}
}

func TestAnAggregatorAndItsChildrenCountOnce(t *testing.T) {
	f := newFixture(t)
	early, passed := f.add(1, "aws", 3*time.Hour, historytest.Drain), f.add(1, "aws", 3*time.Hour, "")
	late := f.Pass("4.22", "5.0", "aws", 3*time.Hour, f.Failing(report.Upgrade, historytest.Drain))
	parent := f.add(1, "aggregated", time.Hour, historytest.Drain, func(r *report.Report) {
		r.Run.Children = []string{early.Run.URL, passed.Run.URL + "/", late.Run.URL + "?tab=1"}
	})
	f.Add(late)
	d := f.yesterday()
	equal(t, d.Rate, digest.Rate{Failed: 1})
	equal(t, []int{d.Explained, d.Groups[0].Count, d.Groups[0].Jobs, len(d.Groups[0].Runs)}, []int{1, 1, 1, 3})

	if _, err := f.Forget(t.Context(), parent.Run.Job, parent.Run.BuildID); err != nil {
		t.Fatal(err)
	}
	equal(t, f.yesterday().Rate, digest.Rate{Passed: 1, Failed: 2})
}

func TestChildrenCountByThemselvesWithoutTheirAggregator(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		f := fixture{historytest.New(t, db), t, config.Default()}
		aggregate := func(childrenAgo, ago time.Duration) {
			var children []string
			for range 3 {
				children = append(children, f.add(1, "aws", childrenAgo, historytest.Drain).Run.URL)
			}
			f.add(1, "aggregated", ago, historytest.Drain, func(r *report.Report) { r.Run.Children = children })
		}
		aggregate(3*history.Day, 3*history.Day)
		aggregate(5*time.Hour, 4*time.Hour)
		counts := func(jobs string) []int {
			q := digest.Query{Jobs: jobs, To: f.Time}
			d, err := digest.NewMaker(f.History, filed{}, f.cfg).Make(t.Context(), q, nil)
			if err != nil {
				t.Fatal(err)
			}
			return []int{d.Failed, d.Explained, d.Groups[0].Count, d.ChildRuns, d.WeekBefore.Failed, d.Groups[0].WeekBefore}
		}
		equal(t, counts("."), []int{1, 1, 1, 3, 1, 1})
		equal(t, counts("aws"), []int{3, 3, 3, 0, 3, 3})
		aggregate(time.Hour, -time.Hour) // it ends on the next day
		equal(t, counts("."), []int{4, 4, 4, 3, 1, 1})
	})
}

func TestOneJobOnSeveralPaths(t *testing.T) {
	f := newFixture(t)
	f.add(2, "aws", time.Hour, "")
	f.add(1, "aws", time.Hour, historytest.Drain, func(r *report.Report) { r.Run.FromVersion = "4.21.0" })
	equal(t, f.yesterday().Paths, []digest.Path{
		{Name: "4.22 → 5.0", Comparison: digest.Comparison{Rate: digest.Rate{Passed: 2}}},
		{Name: "4.21 → 5.0", Comparison: digest.Comparison{Rate: digest.Rate{Failed: 1}}},
	})
}

func TestStatusesNeedEvidence(t *testing.T) {
	f := newFixture(t)
	const before, today = 3 * history.Day, time.Hour
	f.add(70, "aws", before, "")
	f.add(10, "aws", today, "")
	// Three where one and a half are expected may well be chance.
	f.add(7, "aws", before, historytest.Console)
	f.add(3, "aws", today, historytest.Console)
	// Its job has not run since, so nobody knows.
	f.add(20, "gcp", before, historytest.Registry)
	// Too rare to be missed.
	f.add(3, "aws", before, historytest.Leases)
	// New to these jobs, and not to the record.
	f.add(1, "aws", 40*history.Day, historytest.Quorum, func(r *report.Report) { r.Run.Job = "install" })
	f.add(1, "aws", today, historytest.Quorum)
	// Back in force after weeks.
	f.add(1, "aws", 40*history.Day, historytest.Drain)
	f.add(5, "aws", today, historytest.Drain)
	equal(t, standings(f.yesterday()),
		[]string{"5 rising " + historytest.Drain, "3 ongoing " + historytest.Console, "1 ongoing " + historytest.Quorum})
}

func TestAMutedCauseStaysInTheThread(t *testing.T) {
	f := newFixture(t)
	r := f.add(1, "aws", time.Hour, historytest.Drain)
	if err := f.Mute(t.Context(), r.Causes[0], history.Mute{Until: f.Time.Add(history.Day)}); err != nil {
		t.Fatal(err)
	}
	messages := f.yesterday().Messages()
	equal(t, strings.Contains(messages[0].Text(render.Options{}), historytest.Drain), false)
	equal(t, strings.Contains(messages[len(messages)-1].Text(render.Options{}), "muted until 15 Jul"), true)
}

func TestAFixThatDidNotHelpIsNoBug(t *testing.T) {
	regression := report.Bug{Relation: report.Regression}
	for _, c := range []struct {
		bugs        []report.Bug
		unfiled     int
		fixedBefore string
	}{
		{nil, 1, ""},
		{[]report.Bug{regression}, 1, "1 regression"},
		{[]report.Bug{regression, {Relation: report.Duplicate}}, 0, ""},
		{[]report.Bug{{Relation: report.MissingBackport}}, 1, "1 missing backport"},
		{[]report.Bug{{Relation: report.MissingBackport, OpenBackport: "DEMO-2"}}, 0, ""},
	} {
		d := digest.Digest{Groups: []digest.Group{{Section: digest.Product, Bugs: c.bugs}}}
		equal(t, d.Unfiled(), c.unfiled)
		equal(t, d.FixedBefore(), c.fixedBefore)
	}
}

func TestPercentIsExtremeOnlyWhenExact(t *testing.T) {
	for rate, want := range map[digest.Rate]int{{Passed: 999, Failed: 1}: 99, {Passed: 1, Failed: 999}: 1,
		{Passed: 2, Failed: 1}: 67, {Passed: 3}: 100} {
		equal(t, rate.Percent(), want)
	}
}
