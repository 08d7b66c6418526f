package payload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/payload/source"
	"github.com/prow-lookout/lookout/internal/payload/suspect"
	"github.com/prow-lookout/lookout/report"
)

const (
	// maxWindows bounds the changelogs of one triage, each of which is slow for the controller to make.
	maxWindows = 4
	// maxSuspects bounds those of one incident.
	maxSuspects = 3
	// diffTime bounds the wait for one changelog's diffs.
	diffTime = 30 * time.Second
)

// A span names the two payloads of a changelog. from is "" for the payload before to.
type span struct{ from, to string }

// A window holds the pull requests of a span. It is empty if the changelog could not be read.
type window struct {
	pulls  int
	ranker *suspect.Ranker
}

// findSuspects ranks the pull requests between the last payload without an incident and the first with it.
func (tr *triage) findSuspects(ctx context.Context, in *incident) {
	// With no good payload known, this payload's own changes are worth a look, unless the incident is older.
	hasNoWindow := in.lastGood == "" && in.since != tr.Tag.Name
	if hasNoWindow || (in.isInfra() && !in.blocks()) {
		return
	}
	var runs []*report.Report
	for _, f := range in.failures {
		runs = append(runs, f.report)
	}
	w := tr.window(ctx, span{in.lastGood, in.since}, runs)
	if w.ranker == nil {
		return
	}
	in.pulls = w.pulls
	for _, s := range w.ranker.Rank(runs, in.isRepeated()) {
		if len(in.suspects) == maxSuspects || s.Confidence == "" {
			break
		}
		if limit := in.confidenceLimit(s); rank(s.Confidence) > rank(limit) {
			s.Confidence = limit
		}
		if in.isWorthNaming(s) {
			in.suspects = append(in.suspects, s)
		}
	}
}

// isRepeated reports whether more than one run shows the incident.
func (in *incident) isRepeated() bool {
	isAggregate := len(in.failures[0].report.Run.Children) > 0
	return len(in.failures)+in.earlierRuns > 1 || isAggregate
}

// confidenceLimit returns how certain a suspect can be, given what else may explain the incident.
func (in *incident) confidenceLimit(s suspect.Suspect) report.Confidence {
	lead := in.failures[0].report
	passedOnRetry := func(f failure) bool { return f.job.State == source.JobSucceeded }
	alwaysPassedOnRetry := !slices.ContainsFunc(in.failures, func(f failure) bool { return !passedOnRetry(f) })
	wasSeenBefore := lead.Seen != nil && lead.Seen.First.Before(payloadtag.Tag{Name: in.lastGood}.Built())
	switch {
	case in.lastGood == "", alwaysPassedOnRetry, in.isInfra() && !s.InDiff:
		return report.Low
	case in.isInfra(), wasSeenBefore, in.cause().Confidence == report.Low, !in.blocks():
		return report.Medium
	}
	return report.High
}

// isWorthNaming leaves out weak suspects where nobody needs a lead: in an outage, and in what does not block.
func (in *incident) isWorthNaming(s suspect.Suspect) bool {
	return s.Confidence != report.Low || (in.blocks() && (!in.isInfra() || s.InDiff))
}

// window fetches a changelog and its diffs, once. The diffs that look likeliest for runs come first,
// since GitHub's quota may not last for all.
func (tr *triage) window(ctx context.Context, between span, runs []*report.Report) *window {
	if w := tr.windows[between]; w != nil {
		return w
	}
	w := new(window)
	what := "the changelog of " + between.to
	if len(tr.windows) >= maxWindows {
		tr.addUnread(what, fmt.Errorf("at most %d changelogs are read for one payload", maxWindows))
		tr.windows[between] = w
		return w
	}
	tr.windows[between] = w
	log, err := tr.Source.Changelog(ctx, between.from, payloadtag.Tag{Name: between.to, Stream: tr.Tag.Stream})
	if err != nil {
		tr.addUnread(what, err)
		return w
	}
	for _, upgrade := range log.Upgraded {
		tr.remark(upgrade + ", which no pull request shows")
	}
	catalogue := tr.Signatures.Catalogue()
	pulls := suspect.WithoutReverted(log.Pulls)
	likeliest := suspect.NewRanker(pulls, nil, catalogue).Rank(runs, false)
	w.pulls = len(log.Pulls)
	w.ranker = suspect.NewRanker(pulls, tr.fetchDiffs(ctx, likeliest), catalogue)
	return w
}

// fetchDiffs returns the diffs that can be had, by link, and remarks on the others.
func (tr *triage) fetchDiffs(ctx context.Context, pulls []suspect.Suspect) map[string]*source.Diff {
	ctx, cancel := context.WithTimeout(ctx, diffTime)
	defer cancel()
	var (
		mu    sync.Mutex
		diffs = map[string]*source.Diff{}
		from  = tr.Source
		why   error
		g     errgroup.Group
	)
	g.SetLimit(requestsAtOnce)
	for i, pull := range pulls[:min(len(pulls), tr.Config.Limits.Diffs)] {
		if i == requestsAtOnce {
			_ = g.Wait() // so that the others cannot use up the quota before the likeliest
		}
		g.Go(func() error {
			mu.Lock()
			current := from
			mu.Unlock()
			diff, err := current.Diff(ctx, pull.Pull)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case errors.Is(err, source.ErrNoGitHub):
				from = from.StoredOnly()
				why = err
			case err != nil:
				why = cmp.Or(why, err)
			default:
				diffs[pull.URL] = diff
			}
			return nil
		})
	}
	_ = g.Wait() // none fails
	tr.remarkOnDiffs(len(diffs), len(pulls), why)
	return diffs
}

func (tr *triage) remarkOnDiffs(read, all int, why error) {
	reason := fmt.Sprintf("at most %d are fetched: limits.diffs", tr.Config.Limits.Diffs)
	if why != nil {
		reason = why.Error()
	}
	switch read {
	case all:
	case 0:
		tr.remark(fmt.Sprintf("suspects are ranked on the changelog alone, without diffs (%s)", reason))
	default:
		tr.remark(fmt.Sprintf("%d of the pull requests are ranked on the changelog alone, without their diffs (%s)",
			all-read, reason))
	}
}
