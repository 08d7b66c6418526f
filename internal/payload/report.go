package payload

import (
	"cmp"
	"math"
	"slices"

	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/payload/source"
	"github.com/prow-lookout/lookout/internal/payload/suspect"
	"github.com/prow-lookout/lookout/report"
)

// report puts what is known so far into a Report.
func (tr *triage) report(attempts []attempt, incidents []*incident) *report.Report {
	current := tr.timeline.current
	next := tr.adviseAll(attempts, incidents)
	p := &report.Payload{
		Tag: tr.Tag.Name, Stream: tr.Tag.Stream, URL: tr.Tag.Link(tr.Config.History.ReleaseController),
		Phase: current.Phase, Advice: next.advice, Next: next.text,
		Suspects: allSuspects(incidents),
	}
	for _, job := range current.Jobs {
		if job.Blocking {
			p.BlockingJobs++
		}
		if job.Blocking && job.State == source.JobPending {
			p.PendingJobs++
		}
		if job.Blocking && job.State == source.JobSucceeded && job.Retries > 0 {
			p.RetryPassed = append(p.RetryPassed, job.Name)
		}
	}
	r := &report.Report{
		Schema: report.Schema, Verdict: verdict(current, attempts), Input: tr.Tag.Name, Payload: p,
		Unread: slices.Concat(tr.unread, tr.lesserUnread), Remarks: slices.Clone(tr.remarks),
	}
	for _, a := range attempts {
		run, _ := tr.runs.get(a.link)
		p.Failures = append(p.Failures, tr.failedRun(a, run, incidents))
		if run != nil {
			r.Read.Files += run.Read.Files
			r.Read.Bytes += run.Read.Bytes
		}
	}
	for _, in := range incidents {
		p.Incidents = append(p.Incidents, tr.describe(in))
		if in.blocks() && r.Verdict == report.Failed {
			r.Causes = append(r.Causes, *in.cause())
		}
	}
	if len(r.Causes) > 0 {
		r.Bugs = incidents[0].failures[0].report.Bugs
		r.Seen = incidents[0].failures[0].report.Seen
	}
	return r
}

func verdict(r *source.Release, attempts []attempt) report.Verdict {
	switch {
	case r.Phase == source.PhaseRejected, r.Phase == source.PhaseFailed, slices.ContainsFunc(attempts, attempt.blocks):
		return report.Failed
	case r.Phase == source.PhaseAccepted:
		return report.Healthy
	}
	return report.Inconclusive
}

func (tr *triage) failedRun(a attempt, run *report.Report, incidents []*incident) report.FailedRun {
	f := report.FailedRun{
		Job: a.job.Name, URL: a.link, Blocking: a.job.Blocking, Since: tr.Tag.Name,
		Attempts: a.job.Retries + 1, Retried: a.isRetried, RetryPassed: a.job.State == source.JobSucceeded,
	}
	for _, in := range incidents {
		if slices.ContainsFunc(in.failures, func(other failure) bool { return other.link == a.link }) {
			f.Since = in.since
			f.Incident = in.cause().Fingerprint
		}
	}
	if run != nil {
		f.Cause = run.Top()
	}
	return f
}

func (tr *triage) describe(in *incident) report.Incident {
	d := report.Incident{
		ID: in.cause().Fingerprint, Cause: *in.cause(), Blocking: in.blocks(),
		Since: in.since, LastGood: in.lastGood, New: in.isNew, Pulls: in.pulls,
		PassesIn: tr.timeline.passesIn(in.mainJobs()),
		Advice:   tr.advise(in).advice, Bugs: in.failures[0].report.Bugs,
	}
	for _, job := range in.jobs() {
		d.Jobs = append(d.Jobs, job.Name)
		if job.State == source.JobSucceeded {
			d.RetryPassed = append(d.RetryPassed, job.Name)
		}
	}
	if in.lastGood != "" {
		first := payloadtag.Tag{Name: in.since, Stream: tr.Tag.Stream}
		d.Changelog = first.ChangelogLink(tr.Config.History.ReleaseController, in.lastGood)
	}
	return d
}

// allSuspects lists each pull request once, for the incident in which it ranks best.
func allSuspects(incidents []*incident) []report.Suspect {
	type entry struct {
		suspect.Suspect
		in *incident
	}
	var entries []entry
	for _, in := range incidents {
		for _, s := range in.suspects {
			entries = append(entries, entry{s, in})
		}
	}
	// The more jobs an incident is in, the less likely it is a flake with no culprit at all.
	points := func(e entry) float64 { return e.Points * math.Sqrt(float64(len(e.in.mainJobs()))) }
	slices.SortStableFunc(entries, func(a, b entry) int {
		return cmp.Or(
			trueFirst(a.in.blocks(), b.in.blocks()),
			cmp.Compare(rank(b.Confidence), rank(a.Confidence)),
			cmp.Compare(points(b), points(a)),
		)
	})
	var all []report.Suspect
	for _, e := range entries {
		s := e.in.describeSuspect(e.Suspect)
		i := slices.IndexFunc(all, func(listed report.Suspect) bool { return listed.URL == s.URL })
		switch {
		case i < 0:
			all = append(all, s)
		case s.Confidence != report.Low:
			isListed := func(job string) bool { return slices.Contains(all[i].Jobs, job) }
			all[i].Jobs = append(all[i].Jobs, slices.DeleteFunc(s.Jobs, isListed)...)
		}
	}
	return all
}

func (in *incident) describeSuspect(s suspect.Suspect) report.Suspect {
	d := report.Suspect{
		URL: s.URL, Name: s.Name(), Title: s.Title, Confidence: s.Confidence,
		Why: s.Why, LineURL: s.LineURL, Incident: in.cause().Fingerprint,
	}
	for _, job := range in.jobs() {
		d.Jobs = append(d.Jobs, job.Name)
	}
	if r, ok := in.remedies[s.URL]; ok {
		d.MendedIn = r.payload
		if r.isRevert {
			d.RevertedBy = r.pull.URL
		} else {
			d.FixedBy = r.pull.URL
		}
	}
	return d
}
