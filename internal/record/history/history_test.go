package history_test

import (
	"errors"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
	"github.com/prow-lookout/lookout/report"
)

type fixture struct {
	*historytest.Fixture
	t *testing.T
}

func each(t *testing.T, test func(*testing.T, fixture)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *store.DB) { test(t, fixture{historytest.New(t, db), t}) })
}

func (f fixture) failure(
	variant string, ago time.Duration, message string, changes ...historytest.Change,
) *report.Report {
	return f.Pass("4.22", "5.0", variant, ago,
		append([]historytest.Change{f.Failing(report.Upgrade, message)}, changes...)...)
}

func (f fixture) seen(r *report.Report, audience ...report.Restriction) report.Seen {
	f.t.Helper()
	check(f.t, f.FillSeen(f.t.Context(), r, audience))
	if r.Seen == nil {
		return report.Seen{}
	}
	return *r.Seen
}

// rows counts what all the history's tables hold.
func (f fixture) rows() (total int) {
	for table := range strings.FieldsSeq("jobs runs reports children effects cohorts explanations variants hits votes mutes templates template_pages text_blocks tests") {
		var n int
		check(f.t, f.DB.Reader.QueryRow("SELECT COUNT(*) FROM history_"+table).Scan(&n))
		total += n
	}
	return total
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func signed(id string) historytest.Change {
	return func(r *report.Report) { r.Notes = append(r.Notes, report.Cause{Signature: id}) }
}

func TestRecordingAgainReplaces(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		older := f.Add(f.failure("aws-ovn", 48*time.Hour, historytest.Drain))
		r := f.failure("gcp-ovn", time.Hour, historytest.Drain, signed("first"))
		r.Bugs = []report.Bug{{ID: "DEMO-1", Title: "shown to one audience only"}}
		check(t, f.Keep(ctx, r))
		check(t, f.FillSeen(ctx, r, nil))
		check(t, f.Keep(ctx, r))
		check(t, f.FillSeen(ctx, r, nil))
		equal(t, "seen", *r.Seen,
			report.Seen{Group: f.GroupOf(older), Runs: 2, Jobs: 2, First: older.Run.Finished, Last: r.Run.Finished})

		f.Failing(report.Cluster, historytest.Quorum+" \x00\xff")(r)
		r.Notes[0].Signature = "second"
		check(t, f.Keep(ctx, r))
		check(t, f.FillSeen(ctx, r, nil))
		equal(t, "runs left in the old group", f.seen(older).Runs, 1)
		stored, err := f.Report(ctx, r.Run.Job, r.Run.BuildID, nil)
		check(t, err)
		equal(t, "stored run", stored.Run, r.Run)
		equal(t, "stored bugs", len(stored.Bugs), 0)
		equal(t, "group of the stored report", f.seen(stored).Group, r.Seen.Group)
		usage, err := f.Usage(ctx, nil)
		check(t, err)
		equal(t, "usage", usage, map[string]history.Usage{"second": {Failed: 1, Last: f.Time.Add(-history.Day)}})
	})
}

func TestOnlyFinishedRunsAreRecorded(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.Add(f.failure("aws", 0, historytest.Drain, func(r *report.Report) { r.Partial = true }),
			f.failure("aws", 0, historytest.Drain, func(r *report.Report) { r.Run.Result = report.Pending }),
			f.failure("aws", 0, historytest.Drain, func(r *report.Report) { r.Run = nil }))
		equal(t, "rows", f.rows(), 0)

		run := f.Add(f.failure("aws", 0, historytest.Drain))
		equal(t, "runs that a paste of the cause meets", f.seen(&report.Report{Causes: run.Causes}).Runs, 1)
	})
}

func TestConcurrentRecordsMeetInOneGroup(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		var wg sync.WaitGroup
		twice := f.failure("aws", 0, historytest.Drain)
		for i := range 8 {
			own := f.failure("aws", 0, historytest.Drain, func(r *report.Report) { r.Causes[0].Basis += strings.Repeat(" ", i) })
			wg.Go(func() {
				if err := errors.Join(f.Keep(t.Context(), own), f.Keep(t.Context(), twice)); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		equal(t, "runs", f.seen(twice).Runs, 9)
	})
}

func TestGenericCausesStayApart(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		timeout := func(from, to, variant, step string, tests ...string) string {
			return f.GroupOf(f.Add(f.Pass(from, to, variant, 0, f.Failing(report.Tests, "timed out"), func(r *report.Report) {
				r.Causes[0].Generic, r.Run.FailedStep = true, step
				for _, name := range tests {
					r.FailedTests = append(r.FailedTests, report.Test{Name: name})
				}
			})))
		}
		plain, tested := timeout("4.22", "5.0", "aws", "test"), timeout("4.22", "5.0", "aws", "test", "routes work")
		for what, c := range map[string]struct {
			a, b string
			same bool
		}{
			"one job in another release":  {plain, timeout("4.20", "4.21", "aws", "test"), true},
			"one test in another job":     {tested, timeout("4.22", "5.0", "gcp", "test", "routes work"), true},
			"another step":                {plain, timeout("4.22", "5.0", "aws", "install"), false},
			"another job":                 {plain, timeout("4.22", "5.0", "metal", "test"), false},
			"another test in the one job": {tested, timeout("4.22", "5.0", "aws", "test", "volumes mount"), false},
		} {
			equal(t, what+" shares the group", c.a == c.b, c.same)
		}
	})
}

func TestGroupsOutlastTheRules(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		var fingerprint func(string) string
		use := func(version string, word int) {
			fingerprint = func(basis string) string { return version + strings.Fields(basis)[word] }
			f.UseRules(version, fingerprint)
		}
		add := func(message string) *report.Report {
			f.Time = f.Time.Add(time.Minute)
			return f.Add(f.failure("aws", 0, message, func(r *report.Report) { r.Causes[0].Fingerprint = fingerprint(message) }))
		}

		use("by-component", 0)
		etcdSlow, etcdDown, dnsSlow := add("etcd slow"), add("etcd down"), add("dns slow")
		etcd, dns := f.GroupOf(etcdSlow), f.GroupOf(dnsSlow)
		equal(t, "group at first", f.GroupOf(etcdDown), etcd)
		check(t, f.Mute(ctx, dnsSlow.Causes[0], history.Mute{By: "U1", Until: f.Time.Add(time.Hour)}))
		check(t, f.Vote(ctx, history.Vote{AnswerID: "run", Voter: "U1", Cause: dnsSlow.Causes[0], Right: true}))

		use("by-fault", 1)
		equal(t, "a new run meets the old ones", f.GroupOf(add("router slow")), etcd)
		equal(t, "the younger of two joined groups", f.GroupOf(dnsSlow), etcd)
		if parted := f.GroupOf(etcdDown); parted == etcd || parted == dns {
			t.Error("the group did not part")
		}
		joined, err := f.Group(ctx, dns, nil)
		check(t, err)
		equal(t, "what the old id leads to", []any{joined.Group, joined.Runs}, []any{etcd, 3})
		mute, err := f.Muted(ctx, "by-faultslow")
		check(t, err)
		equal(t, "the mute moved", mute != nil, true)
		right, _, err := f.Votes(ctx, "by-faultslow", nil)
		check(t, err)
		equal(t, "votes that moved", right, 1)

		use("by-component", 0)
		equal(t, "groups under the old rules again", []string{f.GroupOf(etcdSlow), f.GroupOf(etcdDown), f.GroupOf(dnsSlow)},
			[]string{etcd, etcd, dns})

		_, err = f.Forget(ctx, etcdSlow.Run.Job, etcdSlow.Run.BuildID)
		check(t, err)
		use("renamed", 0)
		equal(t, "a group without its first run", f.GroupOf(etcdDown), etcd)
	})
}

func TestASymptomJoinsItsCause(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		const symptom = "the operator upgrade test failed in most child runs"
		effect := f.failure("aws", 0, symptom).Causes[0].Fingerprint
		shallow := func(ago time.Duration, changes ...historytest.Change) *report.Report {
			return f.Add(f.failure("aggregated", ago, symptom,
				append(changes, func(r *report.Report) { r.Causes[0].Shallow = true })...))
		}
		deep := func(message string, changes ...historytest.Change) *report.Report {
			return f.Add(f.failure("aws", time.Hour, message,
				append(changes, func(r *report.Report) { r.Causes[0].LedTo = []string{effect} })...))
		}
		early := shallow(history.Day)
		own := f.GroupOf(early)
		deep(historytest.Console, historytest.Restricted)
		equal(t, "group beside a restricted cause", f.GroupOf(early), own)

		drain := deep(historytest.Drain)
		late := shallow(time.Hour)
		equal(t, "groups of the runs before and after", []string{f.GroupOf(early), f.GroupOf(late)},
			[]string{f.GroupOf(drain), f.GroupOf(drain)})
		equal(t, "group a week before", f.GroupOf(shallow(7*history.Day)), own)
		equal(t, "group in another release",
			f.GroupOf(shallow(time.Hour, func(r *report.Report) { r.Run.ToVersion = "4.22" })), own)
		g, err := f.Group(t.Context(), f.GroupOf(drain), nil)
		check(t, err)
		equal(t, "title", g.Typical().Title, historytest.Drain)

		quorum := deep(historytest.Quorum)
		equal(t, "group between two causes", f.GroupOf(early), own)
		second := deep(historytest.Quorum)
		equal(t, "group once one dominates", f.GroupOf(early), f.GroupOf(quorum))

		for _, r := range []*report.Report{quorum, second} {
			_, err := f.Forget(t.Context(), r.Run.Job, r.Run.BuildID)
			check(t, err)
		}
		equal(t, "group once that is forgotten", f.GroupOf(early), own)
		shallow(time.Hour)
		equal(t, "group of three runs that one explains", f.GroupOf(early), f.GroupOf(drain))
		shallow(time.Hour)
		equal(t, "group of four", f.GroupOf(early), own)
	})
}

func TestAnOutageExplainsItsSymptomInEveryRelease(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		shallow := func(release string, ago time.Duration) *report.Report {
			return f.Add(f.failure("aggregated", ago, "the insights operator is degraded in most child runs",
				func(r *report.Report) {
					r.Causes[0].Shallow, r.Run.ToVersion = true, release
				}))
		}
		before, longBefore := shallow("4.20", 4*history.Day), shallow("4.20", 8*history.Day)
		own := f.GroupOf(before)
		outage := f.Add(f.failure("aws", time.Hour, "the gateway answers 500", func(r *report.Report) {
			r.Causes[0].Category, r.Causes[0].LedTo = report.Infra, []string{before.Causes[0].Fingerprint}
		}))
		after := shallow("4.21", time.Hour)
		equal(t, "groups", []string{f.GroupOf(longBefore), f.GroupOf(before), f.GroupOf(after)},
			[]string{own, f.GroupOf(outage), f.GroupOf(outage)})
	})
}

func TestAReportDoesNotNameTheFolderItCameFrom(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		r := f.Add(f.failure("aws", 0, historytest.Drain,
			func(r *report.Report) { r.Input, r.Run.URL = "/home/ann/runs/1", "" }))
		stored, err := f.Report(t.Context(), r.Run.Job, r.Run.BuildID, nil)
		check(t, err)
		equal(t, "input", stored.Input, r.Run.Job+"/"+r.Run.BuildID)
	})
}

func TestConcentration(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		for _, variant := range []string{"aws-ovn", "gcp-ovn", "azure-ovn", "vsphere-ovn"} {
			for range 12 {
				f.Add(f.Pass("4.22", "5.0", variant, time.Hour))
			}
		}
		add := func(message string, variants ...string) (last *report.Report) {
			for _, variant := range variants {
				last = f.Add(f.failure(variant, 0, message))
			}
			return last
		}
		equal(t, "two runs", f.seen(add(historytest.Drain, "vsphere-ovn", "vsphere-ovn-upi")).Concentration, "")
		equal(t, "six",
			f.seen(add(historytest.Drain, "vsphere-ovn", "vsphere-ovn-upi", "vsphere-ovn", "vsphere-ovn-upi")).Concentration,
			"only on vSphere")
		equal(t, "ten of eleven",
			f.seen(add(historytest.Drain, "vsphere-a", "vsphere-b", "vsphere-c", "vsphere-d", "aws-ovn")).Concentration,
			"mostly on vSphere")
		// These are all on OVN, amd64 and 5.0, but so is everything.
		equal(t, "spread out",
			f.seen(add(historytest.Quorum, "aws-ovn", "gcp-ovn", "azure-ovn", "aws-ovn", "gcp-ovn")).Concentration,
			"")
		equal(t, "one job",
			f.seen(add(historytest.Console, "gcp-ovn", "gcp-ovn", "gcp-ovn", "gcp-ovn", "gcp-ovn")).Concentration,
			"")
	})
}

func TestRestrictedRunsCountOnlyForTheirAudience(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		r := f.Add(f.failure("aws", 0, historytest.Drain))
		historytest.Restricted(r) // the bucket turned out to be private
		f.Add(r)
		equal(t, "runs for the public", f.seen(r).Runs, 0)
		equal(t, "runs for the cleared", f.seen(r, r.Restriction).Runs, 1)
		if _, err := f.Report(t.Context(), r.Run.Job, r.Run.BuildID, nil); !errors.Is(err, history.ErrNotFound) {
			t.Errorf("the public got the report, or %v", err)
		}
		m, err := f.WouldMatch(t.Context(), regexp.MustCompile("."), nil)
		check(t, err)
		equal(t, "matches for the public", m, history.Matches{})
	})
}

func TestFailuresInARow(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		var runs []*report.Report
		for i, result := range []report.Result{report.Failure, report.Success, report.Failure, report.Aborted,
			report.Errored, report.Success} {
			runs = append(runs, f.Add(f.Pass("4.22", "5.0", "aws", time.Duration(9-i)*time.Hour,
				func(r *report.Report) { r.Run.Result = result })))
		}
		f.Add(f.failure("gcp", 6*time.Hour, historytest.Drain))
		var got []int
		for _, r := range runs {
			n, err := f.FailuresInARow(t.Context(), r.Run.Job, r.Run.BuildID)
			check(t, err)
			got = append(got, n)
		}
		equal(t, "failures in a row", got, []int{1, 0, 1, 1, 2, 0})
	})
}

func TestElsewhere(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		on := func(number int) historytest.Change {
			return func(r *report.Report) { r.Run.Pull = &report.Pull{Org: "o", Repo: "r", Number: number} }
		}
		drain := historytest.Drain
		r := f.Add(f.failure("aws", 0, drain, on(1)), f.failure("gcp", 0, drain, on(1)), f.failure("aws", 0, drain, on(2)),
			f.failure("gcp", 0, drain, on(2)),
			f.failure("aws", 0, drain), f.failure("aws", time.Hour, drain), f.failure("aws", 30*history.Day, drain, on(3)),
			f.failure("aws", 0, historytest.Quorum, on(4)), f.failure("aws", 0, drain, on(5), historytest.Restricted))
		got, err := f.Elsewhere(t.Context(), r, f.Time.Add(-7*history.Day), nil)
		check(t, err)
		equal(t, "elsewhere", got, history.Elsewhere{Pulls: 1, Periodics: 2, Jobs: 1})
	})
}

func TestWhatChanged(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		on := func(payload string) historytest.Change { return func(r *report.Report) { r.Run.ToVersion = payload } }
		const stream = "5.0.0-0.nightly-arm64"
		day := func(n string) historytest.Change { return on(stream + "-2026-07-" + n + "-120000") }
		r := f.Add(f.failure("aws", 5*time.Hour, historytest.Drain, day("13")),
			f.failure("gcp", 4*time.Hour, historytest.Drain, day("12")), // a slow run of the payload before
			f.Pass("4.22", "5.0", "aws", 3*history.Day, day("09")),
			f.Pass("4.22", "5.0", "gcp", 2*history.Day, day("10")),
			f.Pass("4.22", "5.0", "azure", history.Day, day("11")), // a job that never shows it
			f.Pass("4.22", "5.0", "aws", history.Day, on("5.0.0-0.nightly-2026-07-11-120000")),
			f.Pass("4.22", "5.0", "aws", time.Hour, day("14")))
		got, err := f.WhatChanged(t.Context(), f.GroupOf(r), "https://ARCH.example.com/", nil)
		check(t, err)
		good, bad := stream+"-2026-07-10-120000", stream+"-2026-07-12-120000"
		equal(t, "change", got, &history.Change{
			LastGood: good, FirstBad: bad,
			Changelog: "https://arm64.example.com/releasestream/" + stream + "/release/" + bad + "?from=" + good,
		})

		got, err = f.WhatChanged(t.Context(), f.GroupOf(f.Add(f.failure("aws", 0, historytest.Quorum, on("5.0")))),
			"https://example.com", nil)
		check(t, err)
		equal(t, "change with no payload", got, nil)
	})
}

func TestUsageAndFeedback(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		r := f.Add(f.failure("aws", time.Hour, historytest.Drain, signed("busy"), signed("busy")),
			f.Pass("4.22", "5.0", "aws", time.Hour, signed("busy")),
			f.failure("aws", 20*history.Day, historytest.Quorum, signed("old")))
		cause := r.Causes[0]
		cause.Signature = "busy"
		for _, v := range []history.Vote{{Voter: "U1", Right: true}, {Voter: "U1"}, {Voter: "U2", Right: true}} {
			v.AnswerID, v.Cause = "run", cause
			check(t, f.Vote(ctx, v))
		}
		usage, err := f.Usage(ctx, nil)
		check(t, err)
		equal(t, "usage", usage, map[string]history.Usage{
			"busy": {Failed: 1, Passed: 1, Right: 1, Wrong: 1, Last: f.Time.Add(-history.Day)},
			"old":  {Failed: 1, Last: f.Time.Add(-20 * history.Day), Quiet: true},
		})
		m, err := f.WouldMatch(ctx, regexp.MustCompile("disruption budget"), nil)
		check(t, err)
		equal(t, "matches", m, history.Matches{Failed: 1, OfFailed: 2, OfPassed: 1})

		muted := func() *history.Mute {
			m, err := f.Muted(ctx, cause.Fingerprint)
			check(t, err)
			return m
		}
		mute := history.Mute{By: "U1", Until: f.Time.Add(time.Hour)}
		check(t, f.Mute(ctx, cause, mute))
		equal(t, "mute", muted(), &mute)
		check(t, f.Unmute(ctx, cause.Fingerprint))
		equal(t, "mute once undone", muted(), nil)
		check(t, f.Mute(ctx, cause, mute))
		f.Time = mute.Until
		equal(t, "mute at its end", muted(), nil)
	})
}

func TestForgetAndPruneLeaveNothing(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		prune := func(retention time.Duration) int {
			n, err := f.Prune(ctx, retention)
			check(t, err)
			return n
		}
		ancient := f.Add(f.failure("aws", 400*history.Day, historytest.Drain, signed("a")))
		parent := f.Add(f.failure("gcp", 0, historytest.Quorum,
			func(r *report.Report) { r.Run.Children = []string{ancient.Run.URL} }))
		check(t, f.Vote(ctx, history.Vote{AnswerID: history.RunAnswerID(parent.Run.Job, parent.Run.BuildID), Voter: "U1",
			Cause: parent.Causes[0]}))
		check(t, f.Mute(ctx, parent.Causes[0], history.Mute{Until: f.Time.Add(1000 * history.Day)}))
		for _, want := range []bool{true, false} {
			found, err := f.Forget(ctx, parent.Run.Job, parent.Run.BuildID)
			check(t, err)
			equal(t, "found", found, want)
		}
		for range 210 {
			f.Add(f.Pass("4.22", "5.0", "aws", 0))
		}
		equal(t, "pruned on the day of recording", prune(history.Day), 0)
		f.Time = f.Time.Add(2 * history.Day)
		equal(t, "pruned with no limit", prune(0), 0)
		equal(t, "pruned later", prune(history.Day), 211)
		equal(t, "rows", f.rows(), 0)
	})
}
