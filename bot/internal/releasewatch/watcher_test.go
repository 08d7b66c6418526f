package releasewatch_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/bot/internal/releasewatch"
	"github.com/prow-lookout/lookout/bot/internal/slackpost"
	"github.com/prow-lookout/lookout/bot/internal/watchtest"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/testing/releasetest"
	"github.com/prow-lookout/lookout/internal/testing/slacktest"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
	"github.com/prow-lookout/lookout/report"
)

const (
	stream = "4.22.0-0.nightly"
	poll   = 5 * time.Minute
)

type jobs = map[string]releasetest.Job

var (
	running = releasetest.Job{State: "Pending"}
	culprit = releasetest.Pull{
		Repo: "example/cluster-kube-scheduler-operator", Number: 7, Image: "cluster-kube-scheduler-operator",
		Title: "Wait for the static pod of each revision",
		Files: map[string]string{"pkg/operator/installer.go": releasetest.Adds("install", 10,
			`return fmt.Errorf("static pod lifecycle failure - static pod: %q in namespace: %q", name, namespace)`)},
	}
)

type scene struct {
	*watchtest.Rig
	t          *testing.T
	slack      *slacktest.Server
	controller *releasetest.Server
}

// newScene routes the stream to C1. The stream has one payload, which was accepted.
func newScene(t *testing.T, db *store.DB) *scene {
	s := &scene{Rig: watchtest.New(t, db), t: t, slack: slacktest.New(t, "C1", "C2"), controller: releasetest.New(t)}
	s.slack.LiftRateLimits() // which go by the wall clock
	s.controller.Configure(s.Config)
	s.Config.Slack.APIURL = s.slack.APIURL()
	s.Config.Web.PublicURL = "https://lookout.example.com"
	s.Config.Releases.Watch = []config.StreamRoute{{Stream: stream, Channel: "C1"}}
	s.build("Accepted", jobs{"aws": releasetest.Passed(), "gcp": releasetest.Passed()})
	return s
}

func onSQLite(t *testing.T) *scene {
	t.Parallel()
	return newScene(t, storetest.Open(t, storetest.SQLite(t)))
}

func (s *scene) start() {
	s.Start()
	s.Outbox.Register("slack", slackpost.New(slackpost.NewClient(s.Config.Slack, slacktest.BotToken)))
	releasewatch.Schedule(releasewatch.Deps{
		Config: s.Config, DB: s.DB, Queue: s.Queue, Outbox: s.Outbox, Pipeline: s.Pipeline, Logger: s.Logger,
	})
	s.Pass(0)
}

// build adds a payload that is built now.
func (s *scene) build(phase string, blocking jobs, pulls ...releasetest.Pull) releasetest.Payload {
	tag := stream + s.Now().UTC().Format("-2006-01-02-150405")
	p := releasetest.Payload{Tag: tag, Phase: phase, Blocking: blocking, Pulls: pulls}
	s.controller.Put(p)
	s.Skip(time.Second)
	return p
}

// change gives a payload other results, and lets a poll see them.
func (s *scene) change(p releasetest.Payload, phase string, blocking jobs) {
	p.Phase, p.Blocking = phase, blocking
	s.controller.Put(p)
	s.Pass(poll)
}

func (s *scene) failed(job, log string) releasetest.Job {
	return releasetest.Failed(s.Periodic("periodic-"+job, log).URL())
}

func (s *scene) reject(pulls ...releasetest.Pull) releasetest.Payload {
	return s.build("Rejected", jobs{"aws": s.failed("aws", watchtest.NoPod), "gcp": releasetest.Passed()}, pulls...)
}

// messages returns what the bot's messages show. There must be n.
func (s *scene) messages(n int) []string {
	s.t.Helper()
	var all []string
	for _, m := range s.slack.Posts() {
		all = append(all, m.Shown())
	}
	if len(all) != n {
		s.t.Fatalf("%d messages, want %d:\n%s", len(all), n, strings.Join(all, "\n--\n"))
	}
	return all
}

// withoutEdits fails the test if a message is edited while do runs.
func (s *scene) withoutEdits(do func()) {
	s.t.Helper()
	before := s.slack.Calls("chat.update")
	do()
	if edits := s.slack.Calls("chat.update") - before; edits > 0 {
		s.t.Errorf("%d edits, want none: %v", edits, s.slack.Posts())
	}
}

// refuse makes the controller ask for patience with the requests that contain match.
func (s *scene) refuse(match string) {
	s.controller.SetFault(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.RequestURI(), match) {
			return false
		}
		w.Header().Set("Retry-After", "60")
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
}

func TestOneMessageFollowsAPayload(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		s := newScene(t, db)
		s.start()
		aws := s.failed("aws", watchtest.NoPod)
		first := s.build("Ready", jobs{"aws": aws, "gcp": running}, culprit)
		s.Pass(poll)
		s.messages(0) // the job may be started again
		s.Pass(20 * time.Minute)
		watchtest.Holds(t, s.messages(1)[0], "1 of 2 blocking jobs failed, with 1 still running", watchtest.NoPodTitle,
			culprit.URL(), "New in this payload", "https://lookout.example.com/payloads/"+first.Tag)

		s.start()
		s.change(first, "Rejected", jobs{"aws": aws, "gcp": s.failed("gcp", watchtest.NoPod)})
		watchtest.Holds(t, s.messages(1)[0], "was rejected", "2 of 2 blocking jobs failed")

		s.withoutEdits(func() {
			s.reject()
			s.Pass(poll)
			s.Pass(time.Hour)
		})
		watchtest.Holds(t, s.messages(2)[1], "Continues since "+first.Tag)

		revert := releasetest.Pull{Repo: culprit.Repo, Number: 8, Title: `Revert "` + culprit.Title + `"`}
		mended := s.build("Ready", jobs{"aws": running, "gcp": running}, revert)
		s.Pass(poll)
		watchtest.Holds(t, s.messages(2)[0], "reverted in "+mended.Tag)

		s.change(mended, "Accepted", jobs{"aws": releasetest.Passed(), "gcp": releasetest.Passed()})
		s.withoutEdits(func() {
			s.build("Accepted", jobs{"aws": releasetest.Passed(), "gcp": releasetest.Passed()})
			s.Pass(time.Hour)
		})
		s.messages(2)
	})
}

func TestAPayloadThatIsAccepted(t *testing.T) {
	s := onSQLite(t)
	s.start()
	aws := s.failed("aws", watchtest.NoLease)
	retried := s.build("Ready", jobs{"aws": aws})
	s.Pass(poll)
	s.change(retried, "Ready", jobs{"aws": {State: "Pending", Attempts: []string{aws.URL}}})
	s.Pass(time.Hour)
	s.change(retried, "Accepted", jobs{"aws": {State: "Succeeded", Attempts: []string{aws.URL}}})
	s.build("Failed", nil)
	s.Pass(time.Hour)
	s.messages(0)

	overruled := s.reject()
	s.Pass(poll)
	s.change(overruled, "Accepted", overruled.Blocking)
	watchtest.Holds(t, s.messages(1)[0], "was accepted")
}

func TestNoBacklog(t *testing.T) {
	s := onSQLite(t)
	s.reject()
	s.start()
	s.Pass(time.Hour)
	s.messages(0)

	s.reject()
	s.Skip(30 * time.Hour)
	recent := s.reject()
	s.Skip(time.Hour)
	s.start()
	s.Pass(time.Hour)
	watchtest.Holds(t, s.messages(1)[0], "/payloads/"+recent.Tag)

	s.Skip(72 * time.Hour)
	before := len(s.controller.Requests("/release/"))
	s.withoutEdits(func() { s.change(recent, "Accepted", recent.Blocking) })
	if asked := s.controller.Requests("/release/")[before:]; len(asked) > 0 {
		t.Errorf("old payloads are still fetched: %v", asked)
	}
}

func TestAnOutageLosesNoPayload(t *testing.T) {
	for name, refused := range map[string]string{"all": "/api/", "results": "format=short"} {
		t.Run(name, func(t *testing.T) {
			s := onSQLite(t)
			s.refuse(refused)
			s.start()
			s.reject()
			s.Pass(poll)
			s.Pass(3 * time.Hour)
			s.messages(0)
			s.controller.SetFault(nil)
			s.Pass(poll)
			watchtest.Holds(t, s.messages(1)[0], watchtest.NoPodTitle, "!Not read")

			s.withoutEdits(func() {
				s.refuse("/api/")
				s.Pass(2 * time.Hour)
				s.controller.SetFault(nil)
				s.Pass(poll)
			})
			s.messages(1)
		})
	}
}

func TestAMissingChangelogIsWaitedForBriefly(t *testing.T) {
	s := onSQLite(t)
	s.start()
	s.refuse("from=")
	s.reject(culprit)
	s.Pass(poll)
	s.messages(0)
	for range 6 {
		s.Pass(30 * time.Second)
	}
	watchtest.Holds(t, s.messages(1)[0], watchtest.NoPodTitle, "Not read: the changelog")
	s.withoutEdits(func() { s.Pass(poll) })

	s.controller.SetFault(nil)
	s.start() // the source remembers a Retry-After by the wall clock
	s.Pass(poll)
	watchtest.Holds(t, s.messages(1)[0], culprit.URL(), "!Not read")
}

func TestEachChannelSeesWhatItMay(t *testing.T) {
	s := onSQLite(t)
	s.Config.Releases.Watch = append(s.Config.Releases.Watch, config.StreamRoute{Stream: stream, Channel: "C2"})
	s.Config.Audiences = config.Audiences{
		{At: []string{"slack:C2"}, Sees: []report.Restriction{"bucket:" + watchtest.PrivateBucket}},
	}
	s.start()
	private := s.End(s.Begin(watchtest.PrivateBucket, "logs", "periodic-aws"), watchtest.NoPod)
	s.build("Rejected", jobs{"aws": releasetest.Failed(private.URL())})
	s.Pass(poll)
	s.Pass(time.Hour)
	s.messages(2)
	for _, m := range s.slack.Posts() {
		if sees := strings.Contains(m.Shown(), watchtest.NoPodTitle); sees != (m.Channel == "C2") {
			t.Errorf("%s is shown:\n%s", m.Channel, m.Shown())
		}
	}
}

func TestAForgottenRunIsNotReadAgain(t *testing.T) {
	s := onSQLite(t)
	s.start()
	run := s.Periodic("periodic-aws", watchtest.NoPod)
	s.build("Rejected", jobs{"aws": releasetest.Failed(run.URL())})
	s.Pass(poll)
	s.messages(1)

	_, err := history.Forget(t.Context(), s.DB, run.Job, run.ID)
	s.Must(err)
	_, err = s.Outbox.Forget(t.Context(), outbox.Run(run.Job, run.ID))
	s.Must(err)
	s.start()
	s.Pass(2 * time.Hour)
	s.messages(0)
	if recorded, err := s.History.Recorded(t.Context(), run.Job, run.ID); recorded || err != nil {
		t.Errorf("recorded is %v (%v)", recorded, err)
	}
}
