package payload_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prow-lookout/lookout"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/releasetest"
	"github.com/prow-lookout/lookout/report"
)

// broken returns a world in which the culprit got the payload of day 2 rejected.
func broken(t *testing.T) *world {
	w := newWorld(t)
	w.reject(2, jobs{"aws": w.fail(2, "aws", crash)}, culprit)
	return w
}

// answer has the requests that contain match get a status and a body, and Retry-After if that is not "".
func answer(match string, status int, body, retryAfter string) releasetest.Fault {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.RequestURI(), match) {
			return false
		}
		if retryAfter != "" {
			w.Header().Set("Retry-After", retryAfter)
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
		return true
	}
}

func TestWithoutAChangelogTheIncidentsAreStillGiven(t *testing.T) {
	for name, c := range map[string]struct {
		fault       releasetest.Fault
		why         string
		isTransient bool
		requests    int
	}{
		"busy":     {answer("from=", http.StatusTooManyRequests, "", "60"), "asks to wait 60 s", true, 1},
		"down":     {answer("from=", http.StatusBadGateway, "", ""), "502 Bad Gateway", true, 3},
		"not made": {answer("from=", http.StatusOK, `{"changeLogJson": {}}`, ""), "not made the changelog yet", true, 1},
		"missing":  {answer("from=", http.StatusNotFound, "", ""), "does not have it", false, 1},
		"not JSON": {answer("from=", http.StatusOK, "<html>", ""), "did not answer as a release controller", false, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := broken(t)
			w.SetFault(c.fault)
			r := w.triage(2)
			advises(t, r, report.Investigate, "index out of range", "New in this payload", "the changelog of "+tag(2), c.why)
			if asked := w.Requests("from="); history.HasTransientGap(r) != c.isTransient || len(asked) != c.requests {
				t.Errorf("unread %+v, after %q", r.Unread, asked)
			}
			w.SetFault(nil)
			advises(t, w.triage(2), report.Revert)
		})
	}
}

func TestAMissingChangelogIsListedBeforeInformingJobs(t *testing.T) {
	w := newWorld(t)
	w.deps.Config.Limits.InformingJobs = 1
	w.put(releasetest.Payload{Tag: tag(2), Phase: "Rejected", Blocking: jobs{"aws": w.fail(2, "aws", crash)},
		Informing: jobs{"one": releasetest.Failed(""), "two": releasetest.Failed("")}})
	w.SetFault(answer("from=", http.StatusTooManyRequests, "", "60"))
	if unread := w.triage(2).Unread; len(unread) != 3 || unread[0].What != "the changelog of "+tag(2) {
		t.Errorf("unread: %+v", unread)
	}
}

func TestAControllerThatIsDownIsNotBlamedOnTheTag(t *testing.T) {
	w := broken(t)
	w.SetFault(answer("/api/v1/", http.StatusServiceUnavailable, "", "60"))
	advises(t, w.triage(2), report.Investigate, "Ask again when the release controller can be asked")
}

func TestAShortRetryAfterIsWaitedFor(t *testing.T) {
	w := broken(t)
	var refused atomic.Bool
	w.SetFault(func(rw http.ResponseWriter, r *http.Request) bool {
		return r.URL.Query().Has("from") && !refused.Swap(true) && answer("", http.StatusTooManyRequests, "", "1")(rw, r)
	})
	if advises(t, w.triage(2), report.Revert); !refused.Load() {
		t.Error("no changelog was asked for")
	}
}

func TestALongRetryAfterHoldsForOtherTriages(t *testing.T) {
	w := broken(t)
	w.SetFault(answer("from=", http.StatusTooManyRequests, "", "60"))
	l, err := lookout.New(w.deps)
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		r, err := l.Triage(t.Context(), tag(2))
		if err != nil {
			t.Fatal(err)
		}
		says(t, r, "429 Too Many Requests")
	}
	if asked := w.Requests("from="); len(asked) != 1 {
		t.Errorf("asked for %q", asked)
	}
}

func TestWithoutDiffsTheChangelogIsRanked(t *testing.T) {
	for why, breakGitHub := range map[string]func(*world){
		"its limit of 60 requests an hour is used up": func(w *world) { w.SetQuota(0) },
		"it answered 503":           func(w *world) { w.SetFault(answer("/github/", http.StatusServiceUnavailable, "", "")) },
		"GitHub does not show them": func(w *world) { w.SetFault(answer("/github/", http.StatusNotFound, "", "")) },
	} {
		t.Run(why, func(t *testing.T) {
			w := newWorld(t)
			w.reject(2, jobs{"aws": w.fail(2, "aws", crash)}, append(bystanders(1, 40), culprit)...)
			breakGitHub(w)
			r := w.triage(2)
			advises(t, r, report.Investigate, "suspects are ranked on the changelog alone", why)
			if s := r.Payload.Suspects; len(s) != 1 || s[0].URL != culprit.URL() || s[0].Confidence == report.High {
				t.Errorf("suspects: %+v", s)
			}
			w.SetQuota(-1)
			w.SetFault(nil)
			advises(t, w.triage(2), report.Revert)
		})
	}
}

func TestASmallQuotaGoesToTheLikeliestAndIsNotOverdrawn(t *testing.T) {
	w := newWorld(t)
	w.reject(2, jobs{"aws": w.fail(2, "aws", crash)}, append(bystanders(1, 60), culprit)...)
	w.SetQuota(30)
	r := w.triage(2)
	advises(t, r, report.Revert, "34 of the pull requests are ranked on the changelog alone")
	const atOnce = 8
	if asked := len(w.Requests("/github/")); asked > 30+atOnce {
		t.Errorf("%d requests", asked)
	}
}

func TestDiffsAreLimited(t *testing.T) {
	w := broken(t)
	w.deps.Config.Limits.Diffs = 1
	if advises(t, w.triage(2), report.Revert, "limits.diffs"); len(w.Requests("/github/")) != 1 {
		t.Errorf("asked for %q", w.Requests("/github/"))
	}
}

func TestAPayloadWithoutAVerdict(t *testing.T) {
	w := newWorld(t)
	w.Put(releasetest.Payload{Tag: tag(2), Phase: "Pending"})
	r := w.triage(2)
	if advises(t, r, report.NoAction, "is still being built", "Ask again"); r.Verdict != report.Inconclusive {
		t.Errorf("verdict %s", r.Verdict)
	}
	w.put(releasetest.Payload{Tag: tag(2), Phase: "Ready", Pulls: []releasetest.Pull{culprit},
		Blocking: jobs{"aws": w.fail(2, "aws", crash), "gcp": {State: "Pending"}}})
	advises(t, w.triage(2), report.Revert, "has no verdict yet: 1 of 3 blocking jobs failed, with 1 still running")
}

func TestAPrunedPayload(t *testing.T) {
	w := newWorld(t)
	link := w.run(2, "aws", mystery)
	r := w.triage(2)
	if advises(t, r, report.Investigate, "it was pruned, or its name is mistyped"); r.Verdict != report.Inconclusive {
		t.Errorf("verdict %s", r.Verdict)
	}
	says(t, w.do(lookout.Request{Input: "4.99.0-0.nightly-2026-03-02-010000"}), "has no stream 4.99.0-0.nightly")

	w.do(lookout.Request{Input: link})
	says(t, w.triage(2), "the balance is 41", "only those of which a run on this payload was recorded")
}

func TestAPayloadThatWasFetchedBeforeOutlastsTheController(t *testing.T) {
	w := broken(t)
	w.triage(2)
	w.SetFault(answer("/api/v1/", http.StatusNotFound, "", ""))
	advises(t, w.triage(2), report.Revert, "was rejected", "the jobs' results are those that were fetched before")
}

func TestARestrictedRunIsShownOnlyToItsAudience(t *testing.T) {
	w := newWorld(t)
	w.deps.Config.GCS.PrivateBuckets = []string{"inner"}
	w.bucket.Put("inner", "logs/periodic-aws/1", gcstest.Finished("FAILURE", ended(2), crash))
	w.reject(2, jobs{"aws": releasetest.Failed("https://prow.example.com/view/gs/inner/logs/periodic-aws/1")}, culprit)

	cleared := w.do(lookout.Request{Input: tag(2), Clearance: report.Clearance{"bucket:inner"}})
	if advises(t, cleared, report.Revert); cleared.Restriction != "bucket:inner" {
		t.Errorf("restriction %q", cleared.Restriction)
	}
	public := w.triage(2)
	advises(t, public, report.Investigate, "is restricted")
	hasCause := func(f report.FailedRun) bool { return f.Cause != nil }
	if p := public.Payload; slices.ContainsFunc(p.Failures, hasCause) || len(p.Incidents)+len(p.Suspects) > 0 {
		t.Errorf("the public gets %+v", p)
	}
}
