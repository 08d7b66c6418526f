// Package matchers turns files into a report. It is pure: no network, database
// or clock. Files are collected, in any order, into bounded Facts, which are
// then judged.
package matchers

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/prow-lookout/lookout/internal/base/jobname"
	"github.com/prow-lookout/lookout/internal/base/layout"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/health"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/snapshot"
	"github.com/prow-lookout/lookout/matchers/internal/descend"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// Facts is what has been collected from one input. It is safe for concurrent use.
type Facts struct {
	catalogue *signatures.Catalogue
	run       *report.Run
	limits    Limits
	clusters  *snapshot.Set

	mu     sync.Mutex
	files  []*file // in order of path, so that the order of arrival does not matter
	read   report.Read
	unread []report.Unread
	// moreUnread counts the unread files beyond maxUnread.
	moreUnread int
	// skipped counts the text files in a cluster dump that no reader takes.
	// firstSkipped is the first of them by name.
	skipped      int
	firstSkipped string
}

// A file holds what was kept from one log, paste or JUnit file. A cluster's files go to
// Facts.clusters.
type file struct {
	path string
	// logs has one entry for a log, and one for each failure that ci-operator's JUnit quotes.
	logs  []*descend.Log
	suite *suite
	links links
	// isTranscript is set for the output of the tool that dumped a cluster.
	isTranscript bool
	// besideObjects is set for the text around pasted Kubernetes objects.
	besideObjects bool
	// isRequest is set for a feature request.
	isRequest bool
	// dropped counts the failures that were left out because of a limit.
	dropped int
}

const (
	// maxFiles bounds the logs and JUnit files that are kept.
	maxFiles = 1000
	// maxUnread bounds the unread files that are listed by name.
	maxUnread = 50
)

// NewFacts returns empty Facts. run is the metadata of a Prow run, or nil for any other input.
func NewFacts(c *signatures.Catalogue, run *report.Run, limits Limits) *Facts {
	limits = limits.orDefault()
	clusters := snapshot.NewSet(c, snapshot.Limits{
		LineBytes: limits.LineBytes, YAMLAliases: limits.YAMLAliases, YAMLDepth: limits.YAMLDepth,
	}, health.CheckedKinds())
	return &Facts{catalogue: c, run: run, limits: limits, clusters: clusters}
}

// Add reads one inflated file. What cannot be read or parsed is listed as unread.
func (f *Facts) Add(name string, r io.Reader) {
	counted := &counter{Reader: r}
	kept, err := f.collect(layout.Of(name), counted)
	if err != nil {
		f.Unread(name, err.Error())
	}
	if errors.Is(err, errNoText) {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.read.Files++
	f.read.Bytes += counted.n
	if kept == nil {
		return
	}
	at, _ := slices.BinarySearchFunc(f.files, name, func(have *file, name string) int {
		return strings.Compare(have.path, name)
	})
	f.files = slices.Insert(f.files, at, kept)
	if len(f.files) > maxFiles {
		f.addUnread(f.files[maxFiles].path, fmt.Sprintf("only the first %d logs are judged", maxFiles))
		f.files = f.files[:maxFiles]
	}
}

// scope says where in a run a file is.
func (f *Facts) scope(name string) signatures.Scope {
	if f.run == nil {
		return signatures.Scope{File: name}
	}
	_, release := jobname.Versions(f.run.Job)
	_, step := stepOf(name)
	return signatures.Scope{File: name, Step: step, Job: f.run.Job, Release: release}
}

// Unread records that something could not be read.
func (f *Facts) Unread(what, why string) {
	f.clusters.Cut(layout.Of(what))
	f.mu.Lock()
	defer f.mu.Unlock()
	f.addUnread(what, why)
}

func (f *Facts) addUnread(what, why string) {
	u := report.Unread{What: finding.Redacted(what, report.MaxQuote), Why: finding.Redacted(why, report.MaxQuote)}
	at, known := slices.BinarySearchFunc(f.unread, u, func(a, b report.Unread) int {
		return strings.Compare(a.What, b.What)
	})
	if known {
		return // later errors for the same file follow from the first
	}
	f.unread = slices.Insert(f.unread, at, u)
	if len(f.unread) > maxUnread {
		f.unread = f.unread[:maxUnread]
		f.moreUnread++
	}
}

// FailedSteps returns the steps that failed, according to the files added so far, starting with
// the one that caused the failure. Gathering and clean-up steps are left out if another step
// failed.
func (f *Facts) FailedSteps() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var names []string
	for _, s := range f.failedSteps() {
		if len(names) == 0 || !s.isFollowOnFailure() {
			names = append(names, s.name)
		}
	}
	return names
}

// FailingNamespaces returns the namespaces whose logs may explain the faults that the files so far show.
func (f *Facts) FailingNamespaces() []string {
	var namespaces []string
	for _, s := range f.clusters.Snapshots() {
		namespaces = append(namespaces, health.Check(s, true).FailingNamespaces()...)
	}
	return namespaces
}

// Links returns the URLs that the pastes so far hold.
func (f *Facts) Links() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var links []string
	for _, file := range f.files {
		links = append(links, file.links.urls...)
	}
	return links
}

type counter struct {
	io.Reader
	n int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.n += int64(n)
	return n, err
}
