package pipeline_test

import (
	"testing"

	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/report"
)

func TestAFailedTestIsLookedUpInPassingRunsAndInTheHistory(t *testing.T) {
	const name = "[sig-widget] widgets should spin"
	passing := gcstest.Finished("SUCCESS", ended, "fine\n")
	passing["artifacts/e2e/e2e-test/artifacts/junit_e2e_1.xml"] = `<testsuite><testcase name="` + name + `"/></testsuite>`
	passing["artifacts/e2e/other/artifacts/junit_other.xml"] = `<testsuite/>`
	failing := failedRun("error: 1 test failed")
	failing["artifacts/e2e/e2e-test/artifacts/junit_e2e_2.xml"] = `<testsuite><testcase name="` + name +
		`"><failure>the widget stood still</failure></testcase></testsuite>`

	w := newWorld(t)
	w.triage(w.PutRun("other", "1", failing))
	w.PutRun("job", "1", passing)
	test := w.triage(w.PutRun("job", "2", failing)).FailedTests[0]
	if p := test.InPassingRuns; p == nil || *p != (report.PassingRuns{Runs: 1, Passed: 1}) {
		t.Errorf("in passing runs: %+v", p)
	}
	if h := test.History; h == nil || h.Failed != 1 || h.OtherRuns != 1 {
		t.Errorf("history: %+v", h)
	}
	if w.requested("junit_other") > 0 {
		t.Error("the results of another step were fetched")
	}
}

func TestSayingThatATestFailsIsNoCause(t *testing.T) {
	failing := failedRun("error: 1 test failed")
	failing["artifacts/e2e/e2e-test/artifacts/junit_e2e.xml"] = `<testsuite><testcase name="TestWidget/Spin">` +
		`<failure>the widget stood still</failure></testcase></testsuite>`
	w := newWorld(t)
	w.triage(w.PutRun("job", "1", failing))
	for text, hasCause := range map[string]bool{
		`Test "TestWidget/Spin" is failing on aws`:                 false,
		`TestWidget/Spin failed: the axle of the widget is broken`: true,
		`error: failed to create a namespace for TestWidget/Spin`:  true,
	} {
		if r := w.paste(text); len(r.NamedTests) != 1 || (r.Top() != nil) != hasCause {
			t.Errorf("%s names the tests %+v, and has the cause %+v", text, r.NamedTests, r.Top())
		}
	}
}
