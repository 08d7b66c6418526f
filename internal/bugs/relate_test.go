package bugs

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/report"
)

func TestRelations(t *testing.T) {
	type edit = func(*tracker.Bug)
	bug := func(id string, edits ...edit) *tracker.Bug {
		b := etcdBug(id, nil)
		for _, e := range edits {
			e(b)
		}
		return b
	}
	closed := func(resolution, version string, on int) edit {
		return func(b *tracker.Bug) {
			if b.Status, b.Resolution, b.TargetVersion = "Closed", resolution, version; on > 0 {
				b.Resolved = day(on)
			}
		}
	}
	fixed := func(version string, on int) edit { return closed("Done-Errata", version, on) }
	backport := func(of, to string) edit { return func(b *tracker.Bug) { b.CloneOf, b.TargetVersion = of, to } }
	duplicate := func(of string) edit { return func(b *tracker.Bug) { b.Status, b.DuplicateOf = "Closed", of } }
	says := func(text string) edit { return func(b *tracker.Bug) { b.Body = text } }
	type bugs = []*tracker.Bug

	for name, c := range map[string]struct {
		bugs      bugs
		report    func(*report.Report)
		want, why string
	}{
		"open": {
			bugs: bugs{bug("A-1")}, want: "A-1 duplicate", why: "same cause: etcd revision 9 never started",
		},
		"open before closed": {
			bugs: bugs{bug("A-1", closed("Won't Do", "", 5)), bug("A-2")}, want: "A-2 duplicate, A-1 duplicate",
		},
		"another pod":  {bugs: bugs{bug("A-1", says(missingPod("kube-scheduler", "master-2")))}, want: "A-1 similar"},
		"nothing fits": {bugs: bugs{bug("A-1", says("The console's logo never looked right on a small node."))}},
		"chain": {
			bugs: bugs{bug("A-1", duplicate("A-2")), bug("A-2", duplicate("A-3"), says("")), bug("A-3", says(""))},
			want: "A-3 duplicate", why: "in A-1",
		},
		"circle": {
			bugs: bugs{bug("A-1", duplicate("A-2")), bug("A-2", duplicate("A-1"))}, want: "A-1 duplicate",
		},
		"clones of clones": {
			bugs: bugs{bug("A-3"), bug("A-2", backport("A-3", "")), bug("A-1", backport("A-2", ""))},
			want: "A-3 duplicate +A-1 +A-2",
		},
		"original is absent": {
			bugs: bugs{bug("A-2", backport("A-1", "")), bug("A-3", backport("A-1", ""))}, want: "A-2 duplicate +A-3",
		},
		"fixed later": {
			bugs: bugs{bug("A-1", fixed("4.15.0", 5))}, want: "A-1 missing-backport", why: "fixed in 4.15, not in 4.14",
		},
		"backport under way": {
			bugs: bugs{bug("A-1", fixed("5.0", 5)), bug("A-2", backport("A-1", "4.14.z"))},
			want: "A-1 missing-backport +A-2", why: "A-2, is still open",
		},
		"backported": {
			bugs: bugs{bug("A-1", fixed("4.15.0", 5)), bug("A-2", backport("A-1", ""), fixed("4.14.z", 10))},
			want: "A-1 regression +A-2", why: "before this payload",
		},
		"fixed in an earlier": {bugs: bugs{bug("A-1", fixed("4.9.0", 5))}, want: "A-1 regression"},
		"fixed after build": {
			bugs: bugs{bug("A-1", fixed("4.14.0", 25))}, want: "A-1 duplicate", why: "after this payload",
		},
		"no date":           {bugs: bugs{bug("A-1", fixed("4.14.0", 0))}, want: "A-1 duplicate"},
		"no release":        {bugs: bugs{bug("A-1", fixed("", 5))}, want: "A-1 duplicate"},
		"closed, not fixed": {bugs: bugs{bug("A-1", closed("Cannot Reproduce", "4.14.0", 5))}, want: "A-1 duplicate"},
		"no date of build": {
			bugs: bugs{bug("A-1", fixed("4.14.0", 5))}, report: func(r *report.Report) { r.Run.ToVersion = "4.14" },
			want: "A-1 duplicate",
		},
		"no payload": {
			bugs: bugs{bug("A-1", fixed("4.15.0", 5))}, report: func(r *report.Report) { r.Run = nil },
			want: "A-1 duplicate",
		},
		"before the upgrade": {
			bugs: bugs{bug("A-1", fixed("4.14.0", 5))}, want: "A-1 missing-backport", why: "not in 4.13",
			report: func(r *report.Report) { r.Run.FromVersion, r.Run.Phase = "4.13.5", report.BeforeUpgrade },
		},
		"a note": {bugs: bugs{bug("A-1")}, report: func(r *report.Report) { r.Verdict, r.Causes, r.Notes = report.Healthy, nil, r.Causes }, want: "A-1 duplicate"},
		"a lesser cause": {
			bugs: bugs{bug("A-1")}, want: "A-1 similar", why: "also shows",
			report: func(r *report.Report) {
				r.Causes = append([]report.Cause{{Title: "quota", Fingerprint: "q"}}, r.Causes...)
			},
		},
		"generic": {
			bugs: bugs{bug("A-1")}, report: func(r *report.Report) { r.Causes[0].Generic = true }, want: "A-1 similar",
		},
		"same run": {
			bugs: bugs{bug("A-1", says("See https://prow.ci.openshift.org/view/gs/b/logs/e2e/1748000000000000000."))},
			want: "A-1 similar", why: "links the same run",
		},
		"same test": {
			bugs: bugs{
				bug("A-1", says("\\[sig-apps\\] Deployment should\nroll over quickly")),
				bug("A-2", says("quickly roll over a Deployment")),
			},
			want: "A-1 similar", why: "names the failed test",
			report: func(r *report.Report) {
				r.FailedTests = []report.Test{{Name: "[sig-apps] Deployment should roll over quickly [Suite:k8s]"}}
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			ix := onSQLite(t)
			add(t, ix, append(c.bugs, chatter(1, "Z", 20)...)...)
			r := failedRun(ix)
			if c.report != nil {
				c.report(r)
			}
			found := annotate(t, ix, r, Subject{}, nil)
			if expect(t, found, c.want); len(found) > 0 && !strings.Contains(found[0].Why, c.why) {
				t.Errorf("why is %q, want %q in it", found[0].Why, c.why)
			}
			if len(found) > 0 && (found[0].OpenBackport == "A-2") != strings.Contains(c.why, "A-2, is still open") {
				t.Errorf("the open backport is %q", found[0].OpenBackport)
			}
		})
	}
}

func TestABugIsNotItsOwnDuplicate(t *testing.T) {
	each(t, func(t *testing.T, ix *Index) {
		original, clone := etcdBug("A-1", nil), etcdBug("A-2", func(b *tracker.Bug) { b.CloneOf = "A-1" })
		add(
			t,
			ix,
			original,
			clone,
			etcdBug("A-3", func(b *tracker.Bug) { b.CloneOf = "A-1" }),
			etcdBug("B-1", func(b *tracker.Bug) { b.DuplicateOf = "A-1" }),
		)
		expect(t, annotate(t, ix, failedRun(ix), Subject{Bug: original}, nil), "A-2 clone +A-3, B-1 duplicate")
		expect(t, must(ix.Similar(t.Context(), "A-2", SimilarOptions{Limit: 5})), "A-1 clone +A-3")
		expect(t, must(ix.Similar(t.Context(), "B-1", SimilarOptions{Limit: 5})), "A-1 duplicate +A-2 +A-3")
	})
}

func TestANoisySymptomLinksNothing(t *testing.T) {
	ix := onSQLite(t)
	for i := range maxSharing + 1 {
		add(t, ix, etcdBug(fmt.Sprint("A-", i), nil))
	}
	for _, b := range annotate(t, ix, failedRun(ix), Subject{}, nil) {
		t.Errorf("linked %+v", b)
	}
}

type pulls map[string]string

func (p pulls) PullState(_ context.Context, link string) (string, error) { return p[link], nil }

func TestAFixIsShownWithItsState(t *testing.T) {
	each(t, func(t *testing.T, ix *Index) {
		const link = "https://github.example/demo/demo/pull/1"
		add(t, ix, etcdBug("A-1", func(b *tracker.Bug) { b.Fixes = []report.Fix{{URL: link}} }))
		steps := []struct{ upstream, want string }{
			{"", ""}, {"open", "open"}, {"", "open"}, {"merged", "merged"}, {"open", "merged"},
		}
		for i, step := range steps {
			ix.Pulls, ix.now = pulls{link: step.upstream}, day(i+1).UTC
			if got := annotate(t, ix, failedRun(ix), Subject{}, nil)[0].Fixes[0].State; got != step.want {
				t.Errorf("step %d: %q, want %q", i, got, step.want)
			}
		}
	})
}
