package payload

import (
	"context"
	"time"

	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/payload/source"
	"github.com/prow-lookout/lookout/report"
)

// newFor is how long before a run's payload was built its cause may have been first seen, and still be new.
const newFor = 3 * 24 * time.Hour

// HasNewCause reports whether a run names its payload, and has a cause that a recent pull request may have brought.
func HasNewCause(r *report.Report) bool {
	if r.Run == nil || r.Run.Pull != nil || r.Top() == nil {
		return false
	}
	tag, isPayload := payloadtag.Parse(r.Run.ToVersion)
	isOld := r.Seen != nil && r.Seen.First.Before(tag.Built().Add(-newFor))
	return isPayload && !isOld && r.Top().Confidence != report.Low && r.Top().Category != report.Infra
}

// FillSuspects gives the report of a run for which HasNewCause holds its suspects above low.
// It reads no other run, so only the history can show that the cause began in an earlier payload.
func (t *Triager) FillSuspects(ctx context.Context, r *report.Report, audience report.Clearance) {
	tag, _ := payloadtag.Parse(r.Run.ToVersion)
	tr := t.quietTriage(tag, audience)
	tr.loadTimeline(ctx)
	job := tr.timeline.jobLike(r.Run.Job)
	job.Blocking = true // whatever the job's role, its run is what was asked about
	job.State = source.JobFailed

	in := &incident{failures: []failure{{attempt{job: job}, r}}, since: tag.Name}
	if r.Seen != nil {
		in.earlierRuns = r.Seen.Runs - 1
		tr.dateByHistory(ctx, in, r.Seen.Group)
	}
	if in.lastGood == "" {
		in.lastGood = tr.timeline.lastGood(in.since, []source.Job{job})
	}
	if in.lastGood == "" {
		return
	}
	tr.findSuspects(ctx, in)
	if in.prime() != nil {
		tr.findRemedies(ctx, in)
	}
	for _, s := range in.suspects {
		if s.Confidence == report.Low {
			continue
		}
		described := in.describeSuspect(s)
		described.Incident = ""
		r.Suspects = append(r.Suspects, described)
	}
	if len(r.Suspects) > 0 {
		r.Remarks = append(r.Remarks, tr.remarks...)
	}
}

// dateByHistory takes an incident's first and last good payloads from the recorded runs of its group.
func (tr *triage) dateByHistory(ctx context.Context, in *incident, group string) {
	change, err := tr.History.WhatChanged(ctx, group, "", tr.Clearance)
	if err != nil || change == nil { // the run's own payload will do
		return
	}
	if first, _ := payloadtag.Parse(change.FirstBad); first.Stream == tr.Tag.Stream && first.Name <= tr.Tag.Name {
		in.since = change.FirstBad
		in.lastGood = change.LastGood
	}
}
