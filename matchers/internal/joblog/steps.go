package joblog

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
)

// Steps is what ci-operator says about a job's steps. A multi-stage test's steps
// are named by their pods, TARGET-STEP.
type Steps struct {
	// Failed lists the steps that failed, in the order in which they ended.
	Failed []Failure
	// Blamed lists the pods that ci-operator gave as the reason, in order. It
	// leaves out observers and the steps that may fail.
	Blamed []string
	// Graph lists the failed steps of the graph: builds, imports and whole tests.
	Graph   []string
	Targets []string
	// Releases maps "initial" and "latest" to their versions.
	Releases map[string]string
	// Succeeded says that ci-operator reported success.
	Succeeded bool

	phase string
}

// A Failure is a step that failed.
type Failure struct {
	Pod string
	// Phase is "pre", "test" or "post", or empty if the log does not say.
	Phase      string
	Start, End time.Time
}

// maxNames bounds each list of names that a log can fill.
const maxNames = 5000

func remember(list *[]string, name string) {
	if len(*list) < maxNames && !slices.Contains(*list, name) {
		*list = append(*list, name)
	}
}

const (
	// logrus is how ci-operator starts its own lines. It spells out no level, since
	// the raw line has colours around that.
	logrus  = `^\w+\[[^\]]+\] `
	version = `(\d+\.\d+\.\d+[\w.-]*?)(?:-(?:x86_64|aarch64|ppc64le|s390x|multi))?`
)

var (
	failedPod   = regexp.MustCompile(`"([^" ]+)" pod "([^" ]+)" (?:failed|exceeded the configured timeout)`)
	failedPhase = regexp.MustCompile(`" (pre|test|post) steps failed`)
)

var stepMarks = []mark{
	{logrus + `Running multi-stage (?:test (\S+)|phase (\w+))`, func(l *Log, at *place) {
		if l.Steps.phase = at.groups[2]; at.groups[1] != "" {
			remember(&l.Steps.Targets, at.groups[1])
		}
	}},
	{logrus + `Logs for container \S+ in pod (\S+):`, func(l *Log, at *place) {
		l.open(at, at.groups[1])
	}},
	// Prow's entrypoint ends a failed step's output. In a log that was cut or
	// filtered, nothing else may part it from the next.
	{`^error: failed to execute wrapped command`, func(l *Log, at *place) {
		if at.cut(); l.current != nil && l.current.Step == "" && !l.current.Summary {
			l.ended = l.current
			l.close("")
		}
	}},
	{logrus + `Step (\S+) succeeded after `, func(l *Log, at *place) {
		at.cut()
		if l.current != nil && l.current.Step != "" {
			l.close("")
		}
		l.current, l.ended = nil, nil
	}},
	{logrus + `Step (\S+) failed after (\w+)`, func(l *Log, at *place) {
		at.cut()
		if l.ended != nil && (l.current == nil || l.current.Step == "") {
			l.ended.Step, l.current = at.groups[1], nil
		}
		l.close(at.groups[1])
		l.ended = nil
		f := Failure{Pod: at.groups[1], Phase: l.Steps.phase}
		_, f.End = finding.Header(at.Text)
		if took, err := time.ParseDuration(at.groups[2]); err == nil && !f.End.IsZero() {
			f.Start = f.End.Add(-took)
		}
		if len(l.Steps.Failed) < maxNames {
			l.Steps.Failed = append(l.Steps.Failed, f)
		}
	}},
	{logrus + `Step phase (\w+) failed after `, func(l *Log, at *place) {
		for i := range l.Steps.Failed {
			if f := &l.Steps.Failed[i]; f.Phase == "" {
				f.Phase = at.groups[1]
			}
		}
	}},
	{`^\s*\* could not run steps: (?:step (\S+) failed)?`, func(l *Log, at *place) {
		if at.groups[1] != "" {
			remember(&l.Steps.Graph, at.groups[1])
		}
		l.open(at, "")
	}},
	{logrus + `Some steps failed:`, func(l *Log, at *place) { l.open(at, "") }},
	{failedPod.String(), func(l *Log, at *place) {
		phase := ""
		if m := failedPhase.FindStringSubmatch(at.Text); m != nil {
			phase = m[1]
		}
		for _, m := range failedPod.FindAllStringSubmatch(at.Text, maxStretches) {
			remember(&l.Steps.Targets, m[1])
			remember(&l.Steps.Blamed, m[2])
			if phase != "" && len(l.Steps.Failed) < maxNames {
				l.Steps.Failed = append(l.Steps.Failed, Failure{Pod: m[2], Phase: phase})
			}
		}
		l.open(at, at.groups[2])
		l.current.Summary = true
	}},
	{`Reporting job state 'succeeded'`, func(l *Log, _ *place) { l.Steps.Succeeded = true }},
	{`Resolved release (initial|latest) to \S+:` + version + `\s*$`, release},
	{`Using explicitly provided pull-spec for release (initial|latest) \(\S+:` + version + `\)`, release},
	{`Imported release ` + version + ` created at .* to tag release:(initial|latest)`, func(l *Log, at *place) {
		at.groups[1], at.groups[2] = at.groups[2], at.groups[1]
		release(l, at)
	}},
}

func release(l *Log, at *place) {
	if l.Steps.Releases == nil {
		l.Steps.Releases = map[string]string{}
	}
	l.Steps.Releases[at.groups[1]] = at.groups[2]
}

// open starts a stretch at this line: a step's, or with no step ci-operator's own summary.
func (l *Log) open(at *place, step string) {
	at.cut()
	l.close("")
	l.current = newStretch(step)
	l.current.Summary = step == ""
}

// Short returns the name of a pod's step: the pod's name without its target's.
func Short(pod string, targets []string) string {
	short := pod
	for _, target := range targets {
		if rest, ok := strings.CutPrefix(pod, target+"-"); ok && len(rest) < len(short) {
			short = rest
		}
	}
	return short
}
