package suspect

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prow-lookout/lookout/internal/base/jobname"
	"github.com/prow-lookout/lookout/report"
)

// clues are what the failed runs of one incident say that a pull request can be compared with.
// Each has a weight: mainClue if it is from a run's first cause, and sideClue otherwise.
type clues struct {
	// components are operators, namespaces and binaries.
	components weighted
	owned      []ownedTest
	// names are identifiers, such as an object's name. stems are all the telling words.
	names, stems weighted
	// gates are the feature gates that the failed tests depend on. resources are kinds of object.
	gates, resources weighted

	texts  []text
	frames []frame
	// variants has the kind of cluster of each run.
	variants []jobname.Variant
	// inInstall says that every run failed while its cluster was installed.
	inInstall bool
}

// weighted holds strings, each with the greatest weight that it was given.
type weighted map[string]float64

func (w weighted) add(s string, weight float64) { w[s] = max(w[s], weight) }

// A text is a message or a test's name.
type text struct {
	raw    string
	words  []word
	stems  []string
	isTest bool
	weight float64
}

// An ownedTest is a failed test whose name gives its team.
type ownedTest struct {
	name, team string
	weight     float64
}

// String quotes the start of the test's name, without its tags.
func (t ownedTest) String() string {
	const most = 8
	said := strings.Fields(testTag.ReplaceAllString(t.name, " "))
	if len(said) > most {
		said = append(said[:most], "…")
	}
	return `the failed test "` + strings.Join(said, " ") + `"`
}

// A frame is a place in source code that a failure names.
type frame struct {
	// repo is ORG/NAME. It is "" if only the file's name was printed.
	repo, file, function string
	line                 int
	inCrash              bool
	weight               float64
}

// The numbers of each run's findings that are read. After a mass failure the rest is noise.
const (
	maxCauses = 3
	maxTests  = 5
)

func cluesOf(runs []*report.Report) *clues {
	c := &clues{
		components: weighted{}, names: weighted{}, stems: weighted{},
		gates: weighted{}, resources: weighted{}, inInstall: true,
	}
	for _, r := range runs {
		c.variants = append(c.variants, jobname.VariantOf(r.Run.Job))
		c.inInstall = c.inInstall && r.Run.Phase == report.Installing
		for i, cause := range r.Causes[:min(len(r.Causes), maxCauses)] {
			if i == 0 {
				c.addCause(cause, mainClue)
			} else if cause.Confidence != report.Low {
				c.addCause(cause, sideClue)
			}
		}
		for _, symptom := range r.Symptoms[:min(len(r.Symptoms), maxCauses)] {
			c.addCause(symptom, sideClue)
		}
		for i, test := range r.FailedTests[:min(len(r.FailedTests), maxTests)] {
			weight := sideClue
			if i == 0 { // the first cause's test
				weight = mainClue
			}
			c.addTest(test.Name, weight)
			c.addMessage(test.Message, weight)
		}
	}
	for _, r := range runs {
		c.dropWordsOf(r.Run.Job)
	}
	return c
}

// dropWordsOf drops the words of a job's name, such as its platform. They are in all that the job prints.
func (c *clues) dropWordsOf(job string) {
	ofJob := stems(job)
	maps.DeleteFunc(c.stems, func(s string, _ float64) bool { return slices.Contains(ofJob, s) })
	maps.DeleteFunc(c.names, func(name string, _ float64) bool { return hasInARow(ofJob, stems(name)) })
}

func (c *clues) addCause(cause report.Cause, weight float64) {
	// Where many operators fail at once, the fault is seldom in one of them.
	if components := strings.Split(cause.Component, ", "); cause.Component != "" && len(components) <= maxCauses {
		for _, name := range components {
			c.components.add(name, weight)
		}
	}
	// The title of a signature is mostly Lookout's own words, but may name a binary or a function.
	if cause.Correction == nil || cause.Correction.Chosen != "" { // a person's own words are not evidence
		c.addNames(cause.Title, weight)
	}
	isCrash := slices.ContainsFunc(cause.Evidence, func(e report.Evidence) bool { return crash.MatchString(e.Text) })
	for _, e := range cause.Evidence {
		c.addMessage(e.Text, weight)
		c.addFrames(e.Text, isCrash, weight)
		for _, below := range e.After {
			if isCrash {
				c.addFrames(below, isCrash, weight)
			} else {
				c.addMessage(below, min(weight, sideClue))
			}
		}
	}
}

var (
	testTag = regexp.MustCompile(`\[[^\]]*\]`)
	// ownerTag matches the ways in which a test's name gives its team or its Jira component.
	ownerTag = regexp.MustCompile(`\[(?:bz-|[Jj]ira: ?"?|(sig-))([^\]"]+)"?\]`)
	// featureTag matches the tags that say what a test is about.
	featureTag = regexp.MustCompile(`\[(?:OCP)?Feature(?:Gate)?: ?([^\]]+)\]`)
)

func (c *clues) addTest(name string, weight float64) {
	for _, m := range ownerTag.FindAllStringSubmatch(name, -1) {
		c.owned = append(c.owned, ownedTest{name: name, team: m[1] + m[2], weight: weight})
	}
	for _, m := range featureTag.FindAllStringSubmatch(name, -1) {
		c.addNames(m[1], weight)
		c.addStems(m[1], weight)
		if strings.Contains(m[0], "FeatureGate:") {
			c.gates.add(m[1], weight)
		}
	}
	c.addText(testTag.ReplaceAllString(name, ""), true, weight)
}

// boilerplate matches the parts of a message that say nothing of what failed: addresses,
// source files, the Go runtime's words, and the verdict of an aggregated job.
var boilerplate = regexp.MustCompile(`\S*\.go:\d+\S*|\S+@sha256:\w+|--kubeconfig=\S+` +
	`|invalid memory address or nil pointer dereference|(?:Failed: )?Passed \d+ times, .*`)

func (c *clues) addMessage(message string, weight float64) {
	if ownerTag.MatchString(message) && strings.HasPrefix(message, "[") { // an aggregated job quotes the test's name
		c.addTest(message, weight)
		return
	}
	c.addText(boilerplate.ReplaceAllString(message, " "), false, weight)
}

func (c *clues) addText(raw string, isTest bool, weight float64) {
	if i := slices.IndexFunc(c.texts, func(t text) bool { return t.raw == raw }); i >= 0 {
		c.texts[i].weight = max(c.texts[i].weight, weight)
	} else {
		c.texts = append(c.texts, text{
			raw: raw, words: slices.Collect(words(raw)), stems: stems(raw), isTest: isTest, weight: weight,
		})
	}
	c.addNames(raw, weight)
	c.addStems(raw, weight)
}

func (c *clues) addStems(raw string, weight float64) {
	for w := range words(raw) {
		if isTelling(w.stem) {
			c.stems.add(w.stem, weight)
		}
	}
}

var (
	// componentName matches an operator, a namespace of the platform, or the binary of a component's tests.
	componentName = regexp.MustCompile(`\b(?:clusteroperator/|[Cc]luster ?[Oo]perator "?)([a-z][a-z-]+)` +
		`|\b(openshift-[a-z][a-z-]*[a-z])(?:\b|_)|\b([a-z][\w-]*)-tests-ext\b`)
	// identifier matches a quoted word, or several words that are written as one.
	identifier = regexp.MustCompile(`"([A-Za-z][\w.-]*)"|\b([A-Za-z]\w*(?:[-_.]\w+)+|[A-Za-z][a-z\d]*(?:[A-Z]\w*))`)
	// generatedSuffix matches what Kubernetes appends to the name of a pod or a replica set.
	generatedSuffix = regexp.MustCompile(`(?:-[bcdf-hj-np-tv-xz2-9]{5,10}|-\d+)+$`)
	// numberInName matches in the name of a host or a version. Numbers are not compared, so it would equal any other.
	numberInName = regexp.MustCompile(`[-_.]\d+[-_.]`)
	// customResource matches the full name of a kind of object that the platform defines. Its group is the plural.
	customResource = regexp.MustCompile(`(?i)\b([a-z]+)\.[a-z.]+\.openshift\.io\b`)
)

func (c *clues) addNames(raw string, weight float64) {
	for _, m := range componentName.FindAllStringSubmatch(raw, -1) {
		c.components.add(m[1]+m[2]+m[3], weight)
	}
	for _, m := range customResource.FindAllStringSubmatch(raw, -1) {
		c.resources.add(strings.ToLower(m[1]), weight)
	}
	for _, m := range identifier.FindAllStringSubmatch(raw, -1) {
		name := generatedSuffix.ReplaceAllString(m[1]+m[2], "")
		isAcronym := name == strings.ToUpper(name) && !strings.Contains(name, "_")
		if countTelling(stems(name)) > 0 && !isAcronym && !numberInName.MatchString(name) {
			c.names.add(name, weight)
		}
	}
}

var (
	crash = regexp.MustCompile(`\bpanic: |Observed a panic|fatal error: |\[PANICKED\]`)
	// sourceLine matches a Go file and line, with the repository if the path shows it.
	sourceLine = regexp.MustCompile(`(?:github\.com/([\w.-]+/[\w.-]+?)(?:@[^/\s]+)?/)?((?:[\w.-]+/)*[\w-]+\.go):(\d+)`)
	// stackFunction matches a function of a Go stack: its repository, its package's folder and its name.
	stackFunction = regexp.MustCompile(
		`github\.com/([\w.-]+/[\w.-]+)/((?:[\w-]+/)*[\w-]+)\.(?:\(\*?\w+\)\.)?(\w+)[\w.]*\(`)
)

func (c *clues) addFrames(raw string, inCrash bool, weight float64) {
	for _, m := range sourceLine.FindAllStringSubmatch(raw, -1) {
		number, _ := strconv.Atoi(m[3])
		c.frames = append(c.frames, frame{repo: m[1], file: m[2], line: number, inCrash: inCrash, weight: weight})
	}
	for _, m := range stackFunction.FindAllStringSubmatch(raw, -1) {
		c.frames = append(c.frames, frame{repo: m[1], file: m[2] + "/", function: m[3], inCrash: inCrash, weight: weight})
	}
}
