package prowwatch_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/bot/internal/watchtest"
	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/releasetest"
)

func TestAnAlertForANewCauseHasItsSuspects(t *testing.T) {
	scenario(t, func(t *testing.T, s *scene) {
		const message = "the sprocket registry rejected the flange"
		tagAt := func(built time.Time) string { return "4.22.0-0.nightly-" + built.UTC().Format("2006-01-02-150405") }
		good, bad := tagAt(s.Now().Add(-6*time.Hour)), tagAt(s.Now())
		culprit := releasetest.Pull{
			Repo: "example/widgets", Number: 7, Title: "Check flanges", Image: "widgets",
			Files: map[string]string{"pkg/flange.go": releasetest.Adds("check", 10, `return errors.New("`+message+`")`)},
		}
		releasetest.New(t,
			releasetest.Payload{Tag: good, Phase: "Accepted"},
			releasetest.Payload{Tag: bad, Phase: "Ready", Pulls: []releasetest.Pull{culprit}},
		).Configure(s.Config)
		s.Periodic("watched", "")
		s.start()

		run := s.Begin(gcstest.Bucket, "logs", "watched")
		s.GCS.Put(run.Bucket, run.Path, gcstest.Files{
			"prowjob.json": fmt.Sprintf(`{"metadata": {"annotations": {"release.openshift.io/tag": %q}}}`, bad),
		})
		s.End(run, `error: cannot sync widget "blue": `+message+"\n")
		s.Pass(poll)
		watchtest.Holds(t, s.threads(1)[0].Shown(), "Suspect (", culprit.URL())
	})
}
