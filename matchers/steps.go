package matchers

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/internal/base/jobname"
	"github.com/prow-lookout/lookout/matchers/internal/account"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// A step is a ci-operator step that failed.
type step struct {
	name string
	// pod is "TARGET-NAME". It is empty for a step outside a multi-stage test, such as a build.
	pod string
	// phase is "pre", "test" or "post", or empty where it is not known.
	phase string
	// blamed is set if ci-operator named the step as a reason for the failure.
	blamed     bool
	start, end time.Time
}

// cleanup matches the steps that gather from the cluster or tear it down.
var cleanup = regexp.MustCompile(`(?:^|-)(?:gather|observers?|deprovision|teardown|cleanup|destroy|dump)(?:-|$)`)

// isFollowOnFailure reports whether the step is likely to have failed only because another did.
func (s step) isFollowOnFailure() bool {
	return s.phase == "post" || (s.phase == "" && cleanup.MatchString(s.name))
}

func (s step) owns(name string) bool { return name != "" && (name == s.pod || name == s.name) }

// stepOf returns the step that a file of a run belongs to: those are below artifacts/TARGET/STEP.
func stepOf(name string) (target, step string) {
	if parts := strings.Split(name, "/"); len(parts) > 3 && parts[0] == "artifacts" && parts[2] != "artifacts" {
		return parts[1], parts[2]
	}
	return "", ""
}

// failedSteps returns the steps that ci-operator reports as failed. Before it has reported,
// that is the step which the run's metadata names, if any.
func (f *Facts) failedSteps() []step {
	steps := reportedSteps(f.files)
	if len(steps) > 0 || f.run == nil || f.run.Result != report.Pending || f.run.FailedStep == "" {
		return steps
	}
	s := step{name: f.run.FailedStep, blamed: true}
	for _, file := range f.files {
		if target, name := stepOf(file.path); name == s.name {
			s.pod = target + "-" + name
		}
	}
	return []step{s}
}

// reportedSteps returns the steps that failed. The first is the one that failed
// earliest and not because of another. ci-operator's JUnit lists them by name, and its log by the time they ended.
func reportedSteps(files []*file) []step {
	var all account.Steps
	for _, f := range slices.Backward(files) { // the log comes last by name, and knows the times
		if target, _ := stepOf(f.path); target != "" {
			all.Targets = append(all.Targets, target)
		}
		for _, log := range f.logs {
			s := log.Steps
			all.Failed = append(all.Failed, s.Failed...)
			all.Blamed = append(all.Blamed, s.Blamed...)
			all.Graph = append(all.Graph, s.Graph...)
			all.Targets = append(all.Targets, s.Targets...)
		}
	}
	var steps []step
	for _, f := range all.Failed {
		i := slices.IndexFunc(steps, func(s step) bool { return s.pod == f.Pod })
		if i < 0 {
			i = len(steps)
			steps = append(steps, step{
				name: account.StepName(f.Pod, all.Targets), pod: f.Pod, blamed: slices.Contains(all.Blamed, f.Pod),
			})
		}
		s := &steps[i]
		s.phase = cmp.Or(s.phase, f.Phase)
		s.start = cmp.Or(s.start, f.Start)
		s.end = cmp.Or(s.end, f.End)
	}
	sortKey := func(s step) int {
		n := 0
		if s.isFollowOnFailure() {
			n = 2
		}
		if !s.blamed {
			n += 3 // it was allowed to fail, or only watched
		}
		if s.phase != "pre" {
			n++
		}
		return n
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(sortKey(a), sortKey(b)) })
	if len(all.Graph) > 0 && (len(steps) == 0 || (!steps[0].blamed && steps[0].isFollowOnFailure())) {
		steps = slices.Insert(steps, 0, step{name: all.Graph[0], blamed: true})
	}
	return steps
}

func setVersions(run *report.Run, files []*file) {
	from, to := jobname.Versions(run.Job)
	if len(run.Children) > 0 && from == "" {
		from, _ = jobname.Versions(run.Children[0])
	}
	for _, f := range files {
		for _, log := range f.logs {
			to = cmp.Or(log.Steps.Releases["latest"], to)
			if jobname.IsUpgrade(run.Job) {
				from = cmp.Or(log.Steps.Releases["initial"], from)
			}
		}
	}
	run.FromVersion, run.ToVersion = cmp.Or(run.FromVersion, from), cmp.Or(run.ToVersion, to)
}

var (
	installing  = regexp.MustCompile(`install|setup|provision|create|wait-ready`)
	preUpgrade  = regexp.MustCompile(`upgrade-pre|pre-?upgrade|upgrade-prehealth`)
	postUpgrade = regexp.MustCompile(`upgrade-post|post-?upgrade`)
)

// phase says in which part of its run a step failed.
func phase(job string, s step, tests *testResults, top *report.Cause) report.Phase {
	isBuildFailure := top != nil && (top.Category == report.Infra || top.Category == report.Build)
	switch {
	case s.name == "":
		return ""
	case s.pod == "" && len(tests.failed) == 0 && isBuildFailure, strings.HasPrefix(s.name, "["):
		return report.Setup
	case s.isFollowOnFailure():
		return report.Teardown
	case s.phase == "pre" && !installing.MatchString(s.name):
		return report.Setup
	case s.phase == "pre", s.phase == "" && installing.MatchString(s.name):
		return report.Installing
	case !jobname.IsUpgrade(job):
		return report.Testing
	}
	return upgradePhase(s, tests, top)
}

// upgradePhase says whether a test step of an upgrade job failed before, during or after the upgrade.
func upgradePhase(s step, tests *testResults, top *report.Cause) report.Phase {
	switch {
	case preUpgrade.MatchString(s.name):
		return report.BeforeUpgrade
	case postUpgrade.MatchString(s.name):
		return report.AfterUpgrade
	case tests.upgradeFailed, strings.Contains(s.name, "upgrade"):
		return report.DuringUpgrade
	case tests.upgradeEnded, len(tests.failed) > 0:
		return report.AfterUpgrade
	case tests.upgradeBegan, top != nil && top.Category == report.Upgrade:
		return report.DuringUpgrade
	case top != nil && !top.Shallow:
		return report.BeforeUpgrade // the step died before any test of the upgrade ran
	}
	return report.Testing
}

// stage refines a phase by what failed in it.
func stage(c *signatures.Catalogue, p report.Phase, tests *testResults, r *report.Report) string {
	if p == report.Installing && tests.installStage != "" {
		return tests.installStage
	}
	for _, found := range slices.Concat(r.Causes[:min(1, len(r.Causes))], r.Symptoms) {
		if s := c.Get(found.Signature); s != nil && s.Stage != "" && s.Category == categoryOf[p] {
			return s.Stage
		}
	}
	return ""
}
