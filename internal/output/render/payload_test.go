package render

import "github.com/prow-lookout/lookout/report"

// rejectedPayload has a new incident with a suspect, an outage that continues, an informing job and a gap.
func rejectedPayload() *report.Report {
	const (
		stream               = "4.22.0-0.nightly"
		tag, before, earlier = stream + "-2026-12-01-053450", stream + "-2026-11-30-101010", stream + "-2026-11-29-101010"
		page                 = "https://releases.example.com/releasestream/" + stream + "/release/"
		pull                 = "https://github.com/example/oc/pull/"
	)
	crash := report.Cause{Title: "oc panicked in firstLayer", Fingerprint: "crash", Confidence: report.High,
		Evidence: quote("build-log.txt", 9, "panic: index out of range")}
	outage := report.Cause{Title: "No cloud account was free", Fingerprint: "outage", Confidence: report.High,
		Evidence: quote("build-log.txt", 40, "failed to acquire lease")}
	slow := report.Cause{Title: "etcd is slow to write", Fingerprint: "slow", Confidence: report.Medium}
	return &report.Report{
		Verdict: report.Failed, Input: tag, Causes: []report.Cause{crash, outage},
		Unread: []report.Unread{{What: "azure", Why: "the run has expired"}},
		Payload: &report.Payload{
			Tag: tag, Stream: stream, URL: page + tag, Phase: "Rejected", BlockingJobs: 9, RetryPassed: []string{"serial"},
			Advice: report.Revert, Next: "Revert example/oc#7.",
			Failures: []report.FailedRun{
				{Job: "metal", URL: deck, Blocking: true, Attempts: 2, Incident: "crash", Cause: &crash},
				{Job: "aws", URL: deck, Blocking: true, Attempts: 1, Incident: "outage", Cause: &outage},
				{Job: "azure", URL: deck, Blocking: true, Attempts: 1},
				{Job: "vsphere", URL: deck, Attempts: 1, Incident: "slow", Cause: &slow},
			},
			Incidents: []report.Incident{
				{ID: "crash", Cause: crash, Jobs: []string{"metal"}, Blocking: true, Since: tag, New: true,
					LastGood: before, Changelog: page + tag + "?from=" + before, Pulls: 38},
				{ID: "outage", Cause: outage, Jobs: []string{"aws"}, Blocking: true, Since: earlier},
				{ID: "slow", Cause: slow, Jobs: []string{"vsphere"}, Since: tag},
			},
			Suspects: []report.Suspect{
				{URL: pull + "7", Name: "example/oc#7", Title: "Mirror the first layer first", Confidence: report.High,
					Why: "It changes firstLayer, in the stack of the crash, at plan.go:42.", LineURL: pull + "7/files",
					Jobs: []string{"metal"}, Incident: "crash"},
				{URL: pull + "8", Name: "example/oc#8", Title: attack, Confidence: report.Low,
					Why: "It is in the program that crashed.", Jobs: []string{"metal"}, Incident: "crash"},
			},
		},
	}
}
