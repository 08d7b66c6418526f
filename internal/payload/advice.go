package payload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/internal/payload/source"
	"github.com/prow-lookout/lookout/internal/payload/suspect"
	"github.com/prow-lookout/lookout/report"
)

// prime returns the incident's first suspect if it is above low, and otherwise nil.
func (in *incident) prime() *suspect.Suspect {
	if len(in.suspects) == 0 || in.suspects[0].Confidence == report.Low {
		return nil
	}
	return &in.suspects[0]
}

// suspicion is the rank of the prime suspect's confidence, or 0 without one.
func (in *incident) suspicion() int {
	if prime := in.prime(); prime != nil {
		return rank(prime.Confidence)
	}
	return 0
}

// decides reports whether the incident has a say in the payload's advice. One that is only in
// an earlier attempt of a job that then failed in another way has a say only with a suspect.
func (in *incident) decides() bool {
	isLatest := func(f failure) bool { return f.blocks() && (!f.isRetried || f.job.State == source.JobPending) }
	return slices.ContainsFunc(in.failures, isLatest) || (in.blocks() && in.prime() != nil)
}

// A step is advice with its wording.
type step struct {
	advice report.Advice
	text   string
}

// advise says what to do about one incident.
func (tr *triage) advise(in *incident) step {
	prime := in.prime()
	job := in.failures[0].job.Name
	passesIn := tr.timeline.passesIn(in.mainJobs())
	switch {
	case !in.blocks():
		return step{advice: report.NoAction}
	case prime != nil && in.remedies[prime.URL].payload != "":
		return adviseMended(*prime, in.remedies[prime.URL], passesIn)
	case passesIn != "":
		return passAgain(in.mainJobs(), passesIn)
	case prime != nil && prime.Confidence == report.High:
		return step{report.Revert, "Revert " + prime.Name() + "."}
	case prime != nil:
		return step{report.Investigate, "Investigate whether " + prime.Name() + " broke " + job + "."}
	case in.isInfra() && in.since != tr.Tag.Name:
		return step{report.Retry, "Retry once the outside fault is over. It has lasted since " + in.since + "."}
	case in.isInfra():
		return step{report.Retry, "Retry: the fault is in CI, a cloud or an outside service."}
	}
	return step{report.Investigate, "Investigate " + job + ". " + cmp.Or(in.cause().Next, "Read its build log.")}
}

// adviseMended is for a suspect that a later payload reverts or fixes.
func adviseMended(s suspect.Suspect, r remedy, passesIn string) step {
	verb := "may already be fixed"
	if r.isRevert {
		verb = "is already reverted"
	}
	text := fmt.Sprintf("%s %s in %s, by %s.", s.Name(), verb, r.payload, r.pull.Name())
	switch {
	case passesIn == "" && r.stillFails:
		return step{report.Investigate, text + " A job still fails there, so triage that payload."}
	case passesIn != "", r.isRevert && s.Confidence == report.High:
		return step{report.NoAction, text}
	}
	return step{report.Investigate, text + " See whether the jobs pass there."}
}

// passAgain is for jobs that all passed in a later payload.
func passAgain(jobs []source.Job, payload string) step {
	if len(jobs) == 1 {
		return step{report.NoAction, fmt.Sprintf("%s passes again in %s.", jobs[0].Name, payload)}
	}
	return step{report.NoAction, fmt.Sprintf("%s and %d more pass again in %s.", jobs[0].Name, len(jobs)-1, payload)}
}

// maxSteps bounds the sentences of a payload's Next.
const maxSteps = 3

// adviseAll says what to do about the payload. One incident that needs a person outweighs any that need a retry.
func (tr *triage) adviseAll(attempts []attempt, incidents []*incident) step {
	var steps []step
	for _, in := range incidents {
		if in.decides() {
			steps = append(steps, tr.advise(in))
		}
	}
	var unexplained []source.Job
	for _, a := range attempts {
		if r, _ := tr.runs.get(a.link); a.blocks() && !a.isRetried && (r == nil || r.Top() == nil) {
			unexplained = append(unexplained, a.job)
		}
	}
	if len(unexplained) > 0 {
		steps = append(steps, tr.adviseUnexplained(unexplained))
	}
	if len(steps) == 0 {
		return adviseWithoutFailures(tr.timeline)
	}
	return combine(steps)
}

// adviseUnexplained is for the blocking jobs whose runs could not be read, or show no cause.
func (tr *triage) adviseUnexplained(jobs []source.Job) step {
	if passesIn := tr.timeline.passesIn(jobs); passesIn != "" {
		return passAgain(jobs, passesIn)
	}
	if len(jobs) == 1 {
		return step{report.Investigate, "Open the run of " + jobs[0].Name + ", which was not read or shows no cause."}
	}
	names := fmt.Sprintf("%s and %d more", jobs[0].Name, len(jobs)-1)
	return step{report.Investigate, "Open the runs of " + names + ", which were not read or show no cause."}
}

// combine gives the most urgent advice of the steps, and their words in that order.
func combine(steps []step) step {
	urgency := []report.Advice{report.Revert, report.Investigate, report.Retry, report.NoAction}
	slices.SortStableFunc(steps, func(a, b step) int {
		return slices.Index(urgency, a.advice) - slices.Index(urgency, b.advice)
	})
	var texts []string
	for _, s := range steps {
		isOutweighed := s.advice == report.Retry && steps[0].advice != report.Retry
		if !isOutweighed && len(texts) < maxSteps && !slices.Contains(texts, s.text) {
			texts = append(texts, s.text)
		}
	}
	return step{steps[0].advice, strings.Join(texts, " ")}
}

// adviseWithoutFailures is for a payload that no failed job blocks.
func adviseWithoutFailures(t *timeline) step {
	switch t.current.Phase {
	case source.PhaseAccepted:
		return step{advice: report.NoAction}
	case source.PhasePending:
		return step{report.NoAction, "Ask again when the payload has been built and its jobs have run."}
	case source.PhaseFailed:
		return step{report.Investigate, "The payload could not be built. Its page links to the log of that."}
	case source.PhaseRejected:
		return step{report.Investigate, "No blocking job failed, so it was probably rejected by hand. Its page may say why."}
	case "":
		if t.isUnknown {
			return step{report.Investigate, "Check the tag, or give the link of one of its runs."}
		}
		return step{report.Investigate, "Ask again when the release controller can be asked, or give the link of a run."}
	}
	return step{report.NoAction, "No blocking job has failed so far."}
}
