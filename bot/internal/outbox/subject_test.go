package outbox

import (
	"slices"
	"testing"

	"github.com/prow-lookout/lookout/report"
)

func TestAPostIsAboutEveryRunThatItQuotes(t *testing.T) {
	quote := func(run string) report.Evidence {
		return report.Evidence{URL: "https://storage.googleapis.com/results/logs/" + run + "/build-log.txt"}
	}
	got := About(&report.Report{
		Run:    &report.Run{Job: "aggregated", BuildID: "1"},
		Causes: []report.Cause{{Evidence: []report.Evidence{quote("child/2"), quote("aggregated/1"), {}}}},
	})
	if want := []Subject{Run("aggregated", "1"), Run("child", "2")}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
