package payload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/payload/source"
	"github.com/prow-lookout/lookout/report"
)

// How many payloads before and after the one in question are looked at.
const (
	maxEarlier = 12
	maxLater   = 5
	// requestsAtOnce bounds the requests to the controller or to GitHub that one triage has under way.
	requestsAtOnce = 8
)

// A timeline is a payload among the others of its stream. One whose results are not known has no jobs.
type timeline struct {
	current *source.Release
	// earlier and later start with the nearest payload.
	earlier, later []*source.Release
	// newest is the stream's last payload that was built, if that came after the current one.
	newest source.Listed
	// isUnknown says that the controller answered, and does not have the current one.
	isUnknown bool
}

// Recent returns a payload and those around it, newest first, for a grid of their jobs.
func (t *Triager) Recent(ctx context.Context, tag payloadtag.Tag, audience report.Clearance) []*source.Release {
	tr := t.quietTriage(tag, audience)
	tr.loadTimeline(ctx)
	all := slices.Clone(tr.timeline.later)
	slices.Reverse(all)
	return slices.Concat(all, []*source.Release{tr.timeline.current}, tr.timeline.earlier)
}

// quietTriage returns a triage that reads no runs, for a caller that wants less than a payload's report.
func (t *Triager) quietTriage(tag payloadtag.Tag, audience report.Clearance) *triage {
	unread := func(what string, err error) report.Unread { return report.Unread{What: what, Why: err.Error()} }
	return t.newTriage(Request{Tag: tag, Clearance: audience, Unread: unread})
}

func (tr *triage) loadTimeline(ctx context.Context) {
	var (
		stream    *source.Stream
		streamErr error
		wg        sync.WaitGroup
	)
	wg.Go(func() { stream, streamErr = tr.Source.Stream(ctx, tr.Tag.Stream) })
	current, err := tr.Source.Release(ctx, tr.Tag)
	wg.Wait()

	tr.timeline = &timeline{current: current, isUnknown: errors.Is(err, source.ErrNotFound)}
	if stream != nil {
		tr.loadNeighbours(ctx, stream)
	}
	switch {
	case tr.timeline.isUnknown && errors.Is(streamErr, source.ErrNotFound):
		tr.addUnread("the payload", fmt.Errorf("the release controller has no stream %s", tr.Tag.Stream))
	case tr.timeline.isUnknown:
		tr.addUnread("the payload", fmt.Errorf("%w: it was pruned, or its name is mistyped", err))
	case err != nil:
		tr.addUnread("the payload", err)
	case streamErr != nil:
		tr.addUnread("the list of the stream's payloads", streamErr)
	}
	if current == nil {
		tr.timeline.current = tr.fromRecord(ctx)
	} else if err != nil {
		tr.remark("the jobs' results are those that were fetched before")
	}
	for _, r := range slices.Concat(tr.timeline.earlier, tr.timeline.later, []*source.Release{tr.timeline.current}) {
		tr.applyBlocking(r)
	}
}

// loadNeighbours fetches the payloads around the current one.
func (tr *triage) loadNeighbours(ctx context.Context, stream *source.Stream) {
	earlier, later := neighbours(stream, tr.Tag)
	if len(later) > 0 {
		tr.timeline.newest = later[len(later)-1]
	}
	earlier = earlier[:min(len(earlier), maxEarlier)]
	listed := slices.Concat(earlier, later[:min(len(later), maxLater)])
	releases := make([]*source.Release, len(listed))
	errs := make([]error, len(listed))
	var g errgroup.Group
	g.SetLimit(requestsAtOnce)
	for i, entry := range listed {
		g.Go(func() error {
			releases[i], errs[i] = tr.Source.ListedRelease(ctx, tr.Tag.Stream, entry)
			return nil
		})
	}
	_ = g.Wait() // none fails
	for i, entry := range listed {
		if releases[i] == nil {
			tr.addLesserUnread(entry.Name, errs[i])
			releases[i] = &source.Release{Tag: payloadtag.Tag{Name: entry.Name, Stream: tr.Tag.Stream}, Phase: entry.Phase}
		}
	}
	tr.timeline.earlier, tr.timeline.later = releases[:len(earlier)], releases[len(earlier):]
}

// neighbours returns the payloads of the same minor version that were built before and after a tag, nearest first.
func neighbours(stream *source.Stream, tag payloadtag.Tag) (earlier, later []source.Listed) {
	at := slices.IndexFunc(stream.Tags, func(l source.Listed) bool { return l.Name == tag.Name })
	for i, entry := range stream.Tags {
		if i == at || !entry.WasBuilt() || (payloadtag.Tag{Name: entry.Name}).Minor() != tag.Minor() {
			continue
		}
		isLater := i < at
		if at < 0 { // the tag was pruned, and the names of builds sort by age
			isLater = entry.Name > tag.Name
		}
		if isLater {
			later = append(later, entry)
		} else {
			earlier = append(earlier, entry)
		}
	}
	slices.Reverse(later)
	return earlier, later
}

// fromRecord makes up a payload's results from the recorded runs that tested it.
func (tr *triage) fromRecord(ctx context.Context) *source.Release {
	release := &source.Release{Tag: tr.Tag}
	if tr.History == nil {
		return release
	}
	runs, err := tr.History.RunsOfPayload(ctx, tr.Tag, tr.Clearance)
	if err != nil {
		tr.addUnread("the payload's recorded runs", err)
	}
	index := map[string]int{} // of each Prow job in release.Jobs
	for _, run := range runs {
		if _, listed := index[run.Job]; !listed {
			index[run.Job] = len(release.Jobs)
			release.Jobs = append(release.Jobs, tr.timeline.jobLike(run.Job))
		}
		job := &release.Jobs[index[run.Job]]
		if job.State == source.JobFailed {
			job.Attempts = append(job.Attempts, job.URL)
			job.Retries++
		}
		job.URL = run.URL
		job.State = source.JobFailed
		if run.Result == report.Success {
			job.State = source.JobSucceeded
		}
	}
	if len(runs) > 0 {
		tr.remark("the jobs are only those of which a run on this payload was recorded")
	}
	return release
}

// jobLike returns a job without results, with the name and role that a Prow job has in the other payloads.
// A job that none of them has is taken to block, so that it is not passed over.
func (t *timeline) jobLike(prowName string) source.Job {
	for _, r := range slices.Concat([]*source.Release{t.current}, t.earlier, t.later) {
		if r == nil {
			continue
		}
		if i := slices.IndexFunc(r.Jobs, func(j source.Job) bool { return j.ProwName() == prowName }); i >= 0 {
			return source.Job{Name: r.Jobs[i].Name, Blocking: r.Jobs[i].Blocking}
		}
	}
	return source.Job{Name: prowName, Blocking: true}
}

// passed reports whether a job is known to have passed on a payload.
func passed(r *source.Release, job source.Job) bool {
	state := r.Job(job.Name).State
	// A payload is accepted when its blocking jobs pass, so that stands in for a result that is not listed.
	return state == source.JobSucceeded || (state == "" && job.Blocking && r.Phase == source.PhaseAccepted)
}

// streak returns the payloads before the current one since a job last passed, nearest first.
func (t *timeline) streak(job source.Job) []*source.Release {
	if i := slices.IndexFunc(t.earlier, func(r *source.Release) bool { return passed(r, job) }); i >= 0 {
		return t.earlier[:i]
	}
	return t.earlier
}

// lastGood returns the newest payload before since in which one of the jobs passed, or "".
func (t *timeline) lastGood(since string, jobs []source.Job) string {
	after := slices.IndexFunc(t.earlier, func(r *source.Release) bool { return r.Tag.Name == since }) + 1
	for _, r := range t.earlier[after:] {
		if slices.ContainsFunc(jobs, func(j source.Job) bool { return passed(r, j) }) {
			return r.Tag.Name
		}
	}
	return ""
}

// passesIn returns the first later payload in which all the jobs passed, or "".
func (t *timeline) passesIn(jobs []source.Job) string {
	for _, r := range t.later {
		if !slices.ContainsFunc(jobs, func(j source.Job) bool { return r.Job(j.Name).State != source.JobSucceeded }) {
			return r.Tag.Name
		}
	}
	return ""
}
