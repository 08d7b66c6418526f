package prow

import (
	"context"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/prow-lookout/lookout/fetchers/tree"
	"github.com/prow-lookout/lookout/fetchers/unpack"
	"github.com/prow-lookout/lookout/internal/base/layout"
	"github.com/prow-lookout/lookout/report"
)

// The files that tell which steps failed. Only ci-operator writes StepResults.
const (
	BuildLog    = "build-log.txt"
	StepResults = "artifacts/junit_operator.xml"
)

const (
	// Above these stored sizes, a file would hold up the first answer. Prow stores
	// JSON compressed, and XML as it is.
	slowJSON, slowFile = 2 << 20, 16 << 20
	// maxSteps bounds the steps whose logs are read: the rest failed as fallout.
	maxSteps = 8
	// containerTest is the folder of every test that runs in one container, whatever its name.
	containerTest = "artifacts/test"
)

// Artifacts is a run's listing, without the folders that hold thousands of files.
type Artifacts struct {
	run     *Run
	entries []tree.Entry
}

// Artifacts lists the run. After an error, the result holds what was listed until then.
func (r *Run) Artifacts(ctx context.Context) (*Artifacts, error) {
	entries, err := r.walk(ctx, "", layout.IsBulk)
	entries = slices.DeleteFunc(entries, func(e tree.Entry) bool { return unpack.IsOSMetadata(e.Path) })
	return &Artifacts{r, entries}, err
}

// A Plan is the files to read, by their paths below the run, the most useful first.
type Plan struct {
	// First are quick to fetch, and enough for a first answer.
	First []string
	// Later are the large ones.
	Later []string
	// Unread is what should be there and cannot be read.
	Unread []report.Unread
}

func (p *Plan) add(entries []tree.Entry) {
	for _, e := range entries {
		if e.Size > slowFile || (e.Size > slowJSON && strings.Contains(path.Base(e.Path), ".json")) {
			p.Later = append(p.Later, e.Path)
		} else {
			p.First = append(p.First, e.Path)
		}
	}
}

// Plan chooses the files to read after BuildLog and StepResults, given the steps
// that those show as failed. Of a passing run only test results are read.
func (a *Artifacts) Plan(ctx context.Context, failedSteps []string) Plan {
	var p Plan
	for _, e := range a.entries {
		if e.Err != nil && e.Path != BuildLog && e.Path != StepResults {
			p.Unread = append(p.Unread, report.Unread{What: e.Path, Why: e.Err.Error()})
		}
	}
	if a.run.Result == report.Success {
		p.add(a.where(isNamedAsResults))
		return p
	}
	steps := a.stepFolders(failedSteps)
	if len(failedSteps) == 0 {
		steps = a.unfinishedSteps(ctx)
	}
	for _, step := range steps[:min(len(steps), maxSteps)] {
		p.First = append(p.First, paths(a.where(func(name string) bool { return isStepLog(step, name) }))...)
	}
	if !a.has(BuildLog) { // the job died before its own log was uploaded
		p.add(a.where(func(name string) bool { return name == "artifacts/ci-operator.log" || name == "clone-log.txt" }))
	}
	p.add(a.where(isClusterStatus))
	p.add(a.intervals())
	p.add(a.where(isNamedAsResults))

	p.Later = append(p.Later, paths(a.archives(layout.LogBundle))...)
	return p
}

// StepLogs returns the logs of the given steps.
func (a *Artifacts) StepLogs(steps []string) []string {
	var logs []string
	for _, step := range a.stepFolders(steps) {
		logs = append(logs, paths(a.where(func(name string) bool { return isStepLog(step, name) }))...)
	}
	return logs
}

// Texts returns every log and test result, and gather-extra's status files.
func (a *Artifacts) Texts() []string {
	return paths(a.where(func(name string) bool {
		isLog := slices.Contains([]string{".txt", ".log"}, path.Ext(name))
		return isLog || name == StepResults || isNamedAsResults(name) || isClusterStatus(name)
	}))
}

func (a *Artifacts) where(wanted func(name string) bool) []tree.Entry {
	var found []tree.Entry
	for _, e := range a.entries {
		if !e.Dir && e.Err == nil && wanted(strings.TrimSuffix(e.Path, ".gz")) {
			found = append(found, e)
		}
	}
	return found
}

func (a *Artifacts) has(name string) bool {
	return slices.ContainsFunc(a.entries, func(e tree.Entry) bool { return e.Path == name })
}

func paths(entries []tree.Entry) []string {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Path
	}
	return names
}

// stepFolders returns where the given steps left their logs. A step is named
// STEP or TARGET-STEP, and an image build has a file in place of a folder.
func (a *Artifacts) stepFolders(steps []string) []string {
	var folders []string
	for _, step := range steps {
		found := false
		for _, log := range a.where(func(name string) bool { return strings.HasPrefix(name, "artifacts/") }) {
			folder, ok := stepFolder(step, strings.TrimSuffix(log.Path, ".gz"))
			found = found || ok
			if ok && !slices.Contains(folders, folder) {
				folders = append(folders, folder)
			}
		}
		if !found && a.has(containerTest+"/"+BuildLog) && !slices.Contains(folders, containerTest) {
			folders = append(folders, containerTest)
		}
	}
	return folders
}

// stepFolder reports whether a file is a step's log, and returns the folder of that log.
// For an image build it returns the file itself.
func stepFolder(step, name string) (string, bool) {
	if folder, ok := strings.CutSuffix(name, "/"+BuildLog); ok {
		below := strings.TrimPrefix(folder, "artifacts/")
		isNamed := step == path.Base(below) || step == strings.ReplaceAll(below, "/", "-")
		return folder, isNamed && strings.Count(below, "/") <= 1
	}
	build, isBuild := strings.CutPrefix(name, "artifacts/build-logs/")
	return name, isBuild && (build == step+".log" || build == step+"-amd64.log")
}

// unfinishedSteps reads each step's finished.json to find those that did not pass,
// for a run that ended before ci-operator could list them.
func (a *Artifacts) unfinishedSteps(ctx context.Context) []string {
	logs := a.where(func(name string) bool {
		return strings.HasPrefix(name, "artifacts/") && path.Base(name) == BuildLog && strings.Count(name, "/") <= 3
	})
	folders := make([]string, min(len(logs), maxStepResults))
	var g errgroup.Group
	g.SetLimit(a.run.results.storage.cfg.Parallel)
	for i := range folders {
		g.Go(func() error {
			var f finished
			folder := path.Dir(logs[i].Path)
			if a.run.readJSON(ctx, folder+"/finished.json", &f) != nil || f.Passed == nil || !*f.Passed {
				folders[i] = folder
			}
			return nil
		})
	}
	_ = g.Wait() // a step whose result cannot be read counts as failed
	return slices.DeleteFunc(folders, func(folder string) bool { return folder == "" })
}

func isStepLog(folder, name string) bool {
	below, ok := strings.CutPrefix(name, folder+"/")
	installer, _ := path.Match(".openshift_install*.log", path.Base(name))
	return name == folder || (ok && (below == BuildLog || installer))
}

func isNamedAsResults(name string) bool {
	lower := strings.ToLower(name)
	if path.Ext(lower) != ".xml" || name == StepResults {
		return false
	}
	base := path.Base(lower)
	return strings.Contains(lower, "junit") || strings.Contains(base, "test") || strings.Contains(base, "result")
}

// isClusterStatus reports whether a file is one of gather-extra's that say how the cluster is doing.
// The files of workloads are left out, since the operators report on those.
func isClusterStatus(name string) bool {
	s := layout.Of(name)
	isStatus := s.Priority() <= layout.NamespaceState || s.Kind == "PodDisruptionBudget"
	return s.Gather == layout.GatherExtra && isStatus && s.Format != layout.Clock
}

// intervals returns the interval file of each test run: the digest that was made
// for people, or else the much larger full record.
func (a *Artifacts) intervals() []tree.Entry {
	return a.where(func(name string) bool {
		dir, base := path.Split(name)
		if stamp, ok := strings.CutPrefix(base, "e2e-events_"); ok {
			return path.Ext(name) == ".json" && !a.has(dir+"e2e-timelines_spyglass_"+stamp)
		}
		return path.Ext(name) == ".json" && strings.HasPrefix(base, "e2e-timelines_spyglass_")
	})
}
