package payload

import (
	"context"
	"fmt"
	"slices"

	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/payload/source"
	"github.com/prow-lookout/lookout/internal/payload/suspect"
	"github.com/prow-lookout/lookout/report"
)

// A remedy is a later pull request that reverts or fixes a suspect.
type remedy struct {
	pull     source.Pull
	isRevert bool
	// payload holds the pull request, and need not be the first that does.
	payload string
	// stillFails says that one of the incident's jobs failed in that payload too.
	stillFails bool
}

// findRemedies looks for reverts and fixes of an incident's suspects, in the payloads that came after its first.
func (tr *triage) findRemedies(ctx context.Context, in *incident) {
	if len(in.suspects) == 0 {
		return
	}
	in.remedies = map[string]remedy{}
	if newest := tr.timeline.newest; newest.Name != "" {
		results, _ := tr.Results(ctx, tr.Tag.Stream, newest) // without them, the jobs are not known to fail
		failed := func(job source.Job) bool { return results != nil && results.Job(job.Name).State == source.JobFailed }
		in.addRemedies(tr.pullsBetween(ctx, span{tr.Tag.Name, newest.Name}), newest.Name,
			slices.ContainsFunc(in.mainJobs(), failed))
	}
	if in.since != tr.Tag.Name {
		in.addRemedies(tr.pullsBetween(ctx, span{in.since, tr.Tag.Name}), tr.Tag.Name, true)
	}
	// A suspect that this very payload reverts cannot be why it has the incident.
	for i, s := range in.suspects {
		if in.remedies[s.URL].payload == tr.Tag.Name {
			in.suspects[i].Confidence = report.Low
		}
	}
	slices.SortStableFunc(in.suspects, func(a, b suspect.Suspect) int { return rank(b.Confidence) - rank(a.Confidence) })
}

// addRemedies notes the pulls that revert or fix a suspect. payload holds them all.
func (in *incident) addRemedies(pulls []source.Pull, payload string, stillFails bool) {
	for _, s := range in.suspects {
		for _, pull := range pulls {
			isRevert := suspect.Reverts(pull, s.Pull)
			// Where the jobs still fail, a title that says "fix" is probably about something else.
			isFix := suspect.Fixes(pull, s.Pull) && !stillFails && !in.remedies[s.URL].isRevert
			if isRevert || isFix {
				in.remedies[s.URL] = remedy{pull: pull, isRevert: isRevert, payload: payload, stillFails: stillFails}
			}
		}
	}
}

// pullsBetween returns the pull requests of a changelog, and asks for each changelog once.
func (tr *triage) pullsBetween(ctx context.Context, between span) []source.Pull {
	pulls, wasAsked := tr.laterPulls[between]
	if wasAsked {
		return pulls
	}
	log, err := tr.Source.Changelog(ctx, between.from, payloadtag.Tag{Name: between.to, Stream: tr.Tag.Stream})
	if err != nil {
		tr.remark(fmt.Sprintf("later payloads were not searched for a revert or a fix (%v)", err))
	} else {
		pulls = suspect.WithoutReverted(log.Pulls)
	}
	tr.laterPulls[between] = pulls
	return pulls
}
