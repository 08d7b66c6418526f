package payload_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/prow-lookout/lookout"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/testing/releasetest"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
	"github.com/prow-lookout/lookout/report"
)

func TestACulpritIsRevertedAndNothingIsFetchedTwice(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		w := newWorldOn(t, db)
		w.reject(2, jobs{"aws": w.fail(2, "aws", crash), "gcp": w.fail(2, "gcp", crash)}, culprit)
		r := w.triage(2)
		advises(t, r, report.Revert, "was rejected: 2 of 3 blocking jobs failed", "Revert example/oc#7.",
			"New in this payload; last passed in "+tag(1), "4 pull requests", "pkg/mirror/plan.go:42")
		if s := blames(t, r.Payload.Suspects, report.High); !slices.Equal(s.Jobs, []string{"aws", "gcp"}) {
			t.Errorf("the suspect's jobs are %q", s.Jobs)
		}
		if len(r.Payload.Incidents) != 1 || r.Verdict != report.Failed || len(r.Unread)+len(r.Remarks) > 0 {
			t.Errorf("%s, incidents %+v, unread %+v, remarks %q", r.Verdict, r.Payload.Incidents, r.Unread, r.Remarks)
		}

		objects := len(w.bucket.Requests())
		link := "https://elsewhere.example.com/releasestream/4.22.0-0.nightly/release/" + tag(2)
		if diff := cmp.Diff(r.Payload.Suspects, w.do(lookout.Request{Text: link}).Payload.Suspects); diff != "" {
			t.Error(diff)
		}
		diffs, changelogs := w.Requests("/github/"), w.Requests("from=")
		if len(diffs) != 4 || len(changelogs) != 1 || len(w.bucket.Requests()) != objects {
			t.Errorf("fetched again: %q, %q, %q", diffs, changelogs, w.bucket.Requests()[objects:])
		}

		requests := len(w.Requests(""))
		w.deps.Offline = true
		blames(t, w.triage(2).Payload.Suspects, report.High)
		if late := w.Requests("")[requests:]; len(late) > 0 {
			t.Errorf("offline, it asked for %q", late)
		}
	})
}

func TestAContinuingIncidentIsBlamedOnItsFirstPayload(t *testing.T) {
	w := newWorld(t)
	w.reject(2, jobs{"aws": w.fail(2, "aws", crash)}, culprit)
	w.reject(3, jobs{"aws": w.fail(3, "aws", outage)}) // which hides the incident, and does not end it
	lookalike := culprit
	lookalike.Number++
	w.reject(4, jobs{"aws": w.fail(4, "aws", crash), "gcp": w.fail(4, "gcp", mystery)}, lookalike)
	r := w.triage(4)
	advises(t, r, report.Revert, "Continues since "+tag(2)+"; last passed in "+tag(1),
		"New in this payload; last passed in "+tag(3), "Investigate gcp.")
	blames(t, r.Payload.Suspects, report.High)
	since := map[string]string{}
	for _, f := range r.Payload.Failures {
		since[f.Job] = f.Since
	}
	if diff := cmp.Diff(map[string]string{"aws": tag(2), "gcp": tag(4)}, since); diff != "" {
		t.Error(diff)
	}
}

func TestFailuresOfOneComponentThatBeginTogetherAreOneIncident(t *testing.T) {
	degraded := func(operator, why string) string {
		return fmt.Sprintf("level=error msg=Cluster operator %s Degraded is True with Failing: %s\n", operator, why)
	}
	w := newWorld(t)
	w.reject(2, jobs{
		"aws":   w.fail(2, "aws", degraded("insights", "the report's schema is unknown")),
		"gcp":   w.fail(2, "gcp", degraded("insights", "the gatherer has no rules")),
		"metal": w.fail(2, "metal", degraded("console", "the plugin's manifest is empty")),
	})
	var got [][]string
	for _, in := range w.triage(2).Payload.Incidents {
		got = append(got, slices.Sorted(slices.Values(in.Jobs)))
	}
	if diff := cmp.Diff([][]string{{"aws", "gcp"}, {"metal"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAdviceWithoutASuspect(t *testing.T) {
	for name, c := range map[string]struct {
		logs   []string
		advice report.Advice
		next   string
	}{
		"an outage":             {[]string{outage, outage}, report.Retry, "Retry: the fault is in CI"},
		"a failed test":         {[]string{mystery}, report.Investigate, "Investigate aws."},
		"an outage and a crash": {[]string{outage, crash}, report.Investigate, "Investigate gcp."},
		"an empty log": {[]string{""}, report.Investigate,
			"Open the run of aws, which was not read or shows no cause."},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			failed := jobs{}
			for i, log := range c.logs {
				job := []string{"aws", "gcp"}[i]
				failed[job] = w.fail(2, job, log)
			}
			w.reject(2, failed)
			r := w.triage(2)
			if advises(t, r, c.advice, c.next); len(r.Payload.Suspects) > 0 {
				t.Errorf("suspects: %+v", r.Payload.Suspects)
			}
		})
	}
}

func TestWhatPassedOnARetryBlamesNobody(t *testing.T) {
	w := newWorld(t)
	retried := releasetest.Passed()
	retried.Attempts = []string{w.run(2, "aws", crash)}
	w.reject(2, jobs{"aws": retried, "gcp": w.fail(2, "gcp", outage)}, culprit)
	r := w.triage(2)
	if advises(t, r, report.Retry, "aws (a retry passed)"); len(r.Payload.Suspects) > 0 {
		t.Errorf("suspects: %+v", r.Payload.Suspects)
	}
}

func TestAnEarlierAttemptCanShowTheCulprit(t *testing.T) {
	w := newWorld(t)
	w.reject(2, jobs{"aws": releasetest.Failed(w.run(2, "aws", outage), w.run(2, "aws", crash))}, culprit)
	advises(t, w.triage(2), report.Revert, "aws (an earlier attempt)", "aws (2 attempts)")
}

func TestInformingJobsAreLimitedAndDecideNothing(t *testing.T) {
	w := newWorld(t)
	w.deps.Config.Limits.InformingJobs = 1
	w.put(releasetest.Payload{Tag: tag(1), Phase: "Accepted",
		Informing: jobs{"always": w.fail(1, "always", mystery), "lately": releasetest.Passed()}})
	w.put(releasetest.Payload{Tag: tag(2), Phase: "Accepted", Pulls: []releasetest.Pull{culprit},
		Informing: jobs{"always": w.fail(2, "always", mystery), "lately": w.fail(2, "lately", crash)}})
	r := w.triage(2)
	advises(t, r, report.NoAction, "was accepted", "lately (informing)", "1 of the 2 failed informing jobs")
	if blames(t, r.Payload.Suspects, report.Medium); r.Verdict != report.Healthy || len(r.Causes) > 0 {
		t.Errorf("%s, with causes %+v", r.Verdict, r.Causes)
	}
}

func TestTheSettingSaysWhichJobsBlock(t *testing.T) {
	w := newWorld(t)
	w.deps.Config.History.Blocking = []string{"^periodic-extra$"}
	w.put(releasetest.Payload{Tag: tag(2), Phase: "Rejected",
		Blocking: jobs{"aws": w.fail(2, "aws", mystery)}, Informing: jobs{"extra": w.fail(2, "extra", outage)}})
	advises(t, w.triage(2), report.Retry, "1 of 1 blocking job failed", "aws (informing)")
}

func TestALaterPayloadHoldsTheRemedy(t *testing.T) {
	for title, want := range map[string]string{
		`Revert "Mirror the first layer first"`: "example/oc#7 is already reverted in " + tag(3) + ", by example/oc#9.",
		"Fix the crash from #7":                 "example/oc#7 may already be fixed in " + tag(3) + ", by example/oc#9.",
	} {
		t.Run(title, func(t *testing.T) {
			w := newWorld(t)
			w.reject(2, jobs{"aws": w.fail(2, "aws", crash)}, culprit)
			w.accept(3, releasetest.Pull{Repo: culprit.Repo, Number: 9, Title: title})
			advises(t, w.triage(2), report.NoAction, want, "passes again in "+tag(3))
		})
	}
}

func TestARemedyThatDidNotHelp(t *testing.T) {
	w := newWorld(t)
	w.reject(2, jobs{"aws": w.fail(2, "aws", crash)}, culprit)
	w.reject(3, jobs{"aws": w.fail(3, "aws", crash)},
		releasetest.Pull{Repo: culprit.Repo, Number: 8, Title: "Fix a typo", Issue: culprit.Issue})
	advises(t, w.triage(2), report.Revert)

	w.reject(4, jobs{"aws": w.fail(4, "aws", crash)}, releasetest.Pull{Repo: culprit.Repo, Number: 9, Title: "Revert #7"})
	advises(t, w.triage(2), report.Investigate, "is already reverted in "+tag(4), "A job still fails there")
	r := w.triage(4)
	advises(t, r, report.Investigate, "Investigate aws.", "Already reverted in "+tag(4))
	blames(t, r.Payload.Suspects, report.Low)
}

func TestAnIncidentThatIsOlderThanTheKnownPayloads(t *testing.T) {
	w := newWorld(t)
	for day := 1; day <= 3; day++ {
		w.reject(day, jobs{"aws": w.fail(day, "aws", crash)}, culprit)
	}
	advises(t, w.triage(3), report.Investigate, "Continues since "+tag(1)+" or earlier; with no good payload known")
}

func TestTheIncidentToRevertComesFirst(t *testing.T) {
	const degraded = "level=error msg=Cluster operator insights Degraded is True with Failing: the gatherer has no rules\n"
	w := newWorld(t)
	failed := jobs{"aws": w.fail(2, "aws", degraded), "gcp": w.fail(2, "gcp", degraded)}
	failed["metal"] = w.fail(2, "metal", crash)
	likely := releasetest.Pull{Repo: "example/insights-operator", Number: 3, Title: "Load the gatherer's rules late"}
	w.reject(2, failed, culprit, likely)
	p := w.triage(2).Payload
	if len(p.Suspects) != 2 || p.Suspects[1].Confidence != report.Medium || p.Incidents[0].Advice != report.Revert {
		t.Errorf("incidents %+v, suspects %+v", p.Incidents, p.Suspects)
	}
}

func TestASuspectIsNotRevertedOnceTheJobPassesWithIt(t *testing.T) {
	w := newWorld(t)
	w.reject(2, jobs{"aws": w.fail(2, "aws", crash)}, culprit)
	w.accept(3)
	advises(t, w.triage(2), report.NoAction, "aws passes again in "+tag(3))
}

func TestACauseThatIsOlderThanTheLastGoodPayloadGetsNoRevert(t *testing.T) {
	w := newWorld(t)
	w.do(lookout.Request{Input: w.run(1, "other", crash)})
	w.accept(2)
	w.reject(3, jobs{"aws": w.fail(3, "aws", crash)}, culprit)
	advises(t, w.triage(3), report.Investigate, "Investigate whether example/oc#7 broke aws.")
}

func TestTheFirstAnswerBlamesNobody(t *testing.T) {
	w := newWorld(t)
	w.reject(2, jobs{"aws": w.fail(2, "aws", crash)}, culprit)
	var early []*report.Report
	w.do(lookout.Request{Input: tag(2), Partial: func(r *report.Report) {
		if early = append(early, r); len(w.Requests("/github/")) > 0 {
			t.Error("the first answer waited for diffs")
		}
	}})
	if len(early) != 1 || !early[0].Partial || len(early[0].Payload.Suspects) > 0 {
		t.Fatalf("first answers: %+v", early)
	}
	advises(t, early[0], report.Investigate, "1 of 3 blocking jobs failed", "This is a first answer")
}

func TestARunWithANewCauseGetsSuspects(t *testing.T) {
	w := newWorld(t)
	failed := jobs{"aws": w.fail(2, "aws", crash), "gcp": w.fail(2, "gcp", outage)}
	w.reject(2, failed, culprit)
	if r := w.do(lookout.Request{Input: failed["gcp"].URL}); len(r.Suspects)+len(w.Requests("")) > 0 {
		t.Errorf("an outage has suspects %+v, after %q", r.Suspects, w.Requests(""))
	}
	r := w.do(lookout.Request{Input: failed["aws"].URL})
	blames(t, r.Suspects, report.High)
	says(t, r, "Suspect (high): "+culprit.URL())

	w.reject(20, jobs{"aws": w.fail(20, "aws", crash)})
	if r := w.do(lookout.Request{Input: w.run(20, "aws", crash)}); len(r.Suspects) > 0 {
		t.Errorf("an old cause has suspects: %+v", r.Suspects)
	}
}

func TestATitleIsUnescapedAndRedacted(t *testing.T) {
	const secret = "hunter2hunter2hunter2"
	w := newWorld(t)
	leaky := culprit
	leaky.Title = "Mirror &lt;all&gt; with password=" + secret
	w.reject(2, jobs{"aws": w.fail(2, "aws", crash)}, leaky)
	s := blames(t, w.triage(2).Payload.Suspects, report.High)
	if !strings.HasPrefix(s.Title, "Mirror <all> with") || strings.Contains(s.Title+s.Why, secret) {
		t.Errorf("got %+v", s)
	}
}
