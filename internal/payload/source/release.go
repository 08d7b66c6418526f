package source

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/base/payloadtag"
)

// The controller's phases of a payload. It is Ready while its jobs run, and Failed if it could not be built.
const (
	PhasePending  = "Pending"
	PhaseReady    = "Ready"
	PhaseAccepted = "Accepted"
	PhaseRejected = "Rejected"
	PhaseFailed   = "Failed"
)

// The controller's states of a job.
const (
	JobPending   = "Pending"
	JobSucceeded = "Succeeded"
	JobFailed    = "Failed"
)

// A Stream lists the payloads that the controller still has, newest first.
type Stream struct {
	Tags []Listed `json:"tags"`
}

// Listed is a payload's entry in its Stream.
type Listed struct {
	Name  string `json:"name"`
	Phase string `json:"phase"`
}

// WasBuilt reports whether the payload exists, so that jobs can have run on it.
func (l Listed) WasBuilt() bool { return l.Phase != PhasePending && l.Phase != PhaseFailed }

// Stream fetches the list of a stream's payloads. With an error it returns the stored list, or nil.
func (s *Source) Stream(ctx context.Context, name string) (*Stream, error) {
	if !s.storedOnly {
		s.cache.prune(ctx) // every triage of a payload comes by here once
	}
	return refresh(ctx, s, "stream/"+name, func() (*Stream, error) {
		return get[Stream](ctx, s, name, "/releasestream/"+name+"/tags")
	})
}

// A Release is a payload with the results of its jobs.
type Release struct {
	Tag   payloadtag.Tag
	Phase string
	// Jobs is sorted by name.
	Jobs []Job
}

// A Job is one of the checks of a payload.
type Job struct {
	// Name is the controller's short name for it.
	Name     string
	Blocking bool
	State    string
	// URL is the last attempt. It is "" until the job has started.
	URL string
	// Attempts links the earlier attempts, all of which failed.
	Attempts []string
	// Retries counts the earlier attempts, even where the controller gives no links.
	Retries int
}

// ProwName returns the job's name in Prow, or "" if no attempt links to a run.
func (j Job) ProwName() string {
	for _, link := range append([]string{j.URL}, j.Attempts...) {
		if run, err := ref.ParseRun(link); err == nil {
			return run.Job
		}
	}
	return ""
}

// Job returns the job with a short name. Its State is "" if the payload has none.
func (r *Release) Job(name string) Job {
	if i := slices.IndexFunc(r.Jobs, func(j Job) bool { return j.Name == name }); i >= 0 {
		return r.Jobs[i]
	}
	return Job{Name: name}
}

// HasEnded reports whether the payload has its verdict, and no job is still running.
func (r *Release) HasEnded() bool {
	isRunning := func(j Job) bool { return j.State == JobPending }
	return r.Phase != PhasePending && r.Phase != PhaseReady && !slices.ContainsFunc(r.Jobs, isRunning)
}

// Release fetches a payload's results. With an error it returns the stored ones, or nil.
func (s *Source) Release(ctx context.Context, tag payloadtag.Tag) (*Release, error) {
	return refresh(ctx, s, releaseName(tag), func() (*Release, error) {
		answer, err := get[releaseAnswer](ctx, s, tag.Stream, tag.Path()+"?format=short")
		if err != nil {
			return nil, err
		}
		return answer.release(tag)
	})
}

// ListedRelease is Release for an entry of a Stream. It does not fetch a payload again that had ended in that phase.
func (s *Source) ListedRelease(ctx context.Context, stream string, listed Listed) (*Release, error) {
	tag := payloadtag.Tag{Name: listed.Name, Stream: stream}
	stored := load[Release](ctx, s.cache, releaseName(tag))
	if stored != nil && stored.Phase == listed.Phase && stored.HasEnded() {
		return stored, nil
	}
	return s.Release(ctx, tag)
}

func releaseName(tag payloadtag.Tag) string { return "release/" + tag.Stream + "/" + tag.Name }

// releaseAnswer is the part of the controller's APIReleaseInfo that has the results.
type releaseAnswer struct {
	Phase   string `json:"phase"`
	Results struct {
		Blocking  map[string]jobAnswer `json:"blockingJobs"`
		Informing map[string]jobAnswer `json:"informingJobs"`
		// Async jobs go on after the payload is accepted, and decide nothing.
		Async map[string]jobAnswer `json:"asyncJobs"`
		// Pending jobs have not been created yet. The controller does not say which of them will block.
		Pending map[string]jobAnswer `json:"pendingJobs"`
	} `json:"results"`
}

type jobAnswer struct {
	State    string   `json:"state"`
	URL      string   `json:"url"`
	Retries  int      `json:"retries"`
	Attempts []string `json:"previousAttemptURLs"`
}

func (a *releaseAnswer) release(tag payloadtag.Tag) (*Release, error) {
	if a.Phase == "" {
		return nil, errors.New("the release controller's answer has no phase")
	}
	r := &Release{Tag: tag, Phase: a.Phase}
	add := func(jobs map[string]jobAnswer, blocking bool) {
		for name, j := range jobs {
			if r.Job(name).State != "" {
				continue
			}
			r.Jobs = append(r.Jobs, Job{
				Name: name, Blocking: blocking, State: cmp.Or(j.State, JobPending),
				URL: j.URL, Attempts: j.Attempts, Retries: max(j.Retries, len(j.Attempts)),
			})
		}
	}
	add(a.Results.Blocking, true)
	add(a.Results.Informing, false)
	add(a.Results.Async, false)
	add(a.Results.Pending, false)
	slices.SortStableFunc(r.Jobs, func(a, b Job) int { return cmp.Compare(a.Name, b.Name) })
	return r, nil
}
