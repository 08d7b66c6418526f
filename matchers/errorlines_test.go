package matchers

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/prow-lookout/lookout/report"
)

func TestErrorLinesAreThoseOfTheFailedStep(t *testing.T) {
	output := strings.Join([]string{
		"Waiting for the widget",
		"error: cannot log in with password=hunter2hunter2",
		"+ oc login --failed-ok",
		"warning: 0/6 nodes are available: 3 Insufficient cpu",
		"error: the widget never became ready",
	}, "\n")
	files := tree{"build-log.txt": ciOperator("test", "widget", output)}
	r := collect(t, failedRun("periodic-widget"), files).Judge()
	all := strings.Join(r.ErrorLines, "\n")
	for _, want := range []string{"cannot log in with password=", "3 Insufficient cpu", "never became ready"} {
		if !strings.Contains(all, want) {
			t.Errorf("%q is not among\n%s", want, all)
		}
	}
	for _, unwanted := range []string{"hunter2", "oc login", "Waiting for", "You must be logged in"} {
		if strings.Contains(all, unwanted) {
			t.Errorf("%q is among\n%s", unwanted, all)
		}
	}

	passed := &report.Run{Job: "periodic-widget", BuildID: "2", Result: report.Success}
	if r := collect(t, passed, files).Judge(); r.ErrorLines != nil {
		t.Errorf("a run that passed has %q", r.ErrorLines)
	}
}

func TestErrorLinesAreBounded(t *testing.T) {
	var output strings.Builder
	for i := range 500 {
		fmt.Fprintf(&output, "error: cannot reach %c%c %s\n", 'a'+i%26, 'a'+i/26, strings.Repeat("very ", 200))
	}
	files := tree{"build-log.txt": ciOperator("test", "widget", output.String())}
	r := collect(t, failedRun("periodic-widget"), files).Judge()
	isTooLong := func(line string) bool { return len([]rune(line)) > report.MaxQuote }
	if len(r.ErrorLines) != maxErrorLines || slices.ContainsFunc(r.ErrorLines, isTooLong) {
		t.Errorf("%d lines: %q", len(r.ErrorLines), r.ErrorLines)
	}
}
