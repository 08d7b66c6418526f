package payload

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/prow-lookout/lookout/internal/payload/source"
	"github.com/prow-lookout/lookout/report"
)

const (
	// runsAtOnce bounds the runs that are read at the same time, since each may have a must-gather.
	runsAtOnce = 4
	// firstAnswerTime is how long a first answer waits for the blocking jobs' causes.
	firstAnswerTime = 2 * time.Second
)

// An attempt is a failed run of one of the payload's jobs.
type attempt struct {
	job  source.Job
	link string
	// isRetried says that the job was started again after it.
	isRetried bool
}

// blocks reports whether the attempt is of a blocking job that has not passed.
func (a attempt) blocks() bool { return a.job.Blocking && a.job.State != source.JobSucceeded }

// chooseAttempts returns the failed runs that are to be read: the last attempts of the
// blocking jobs, their earlier attempts, and some informing jobs.
func (tr *triage) chooseAttempts() []attempt {
	var last, retried, informing []attempt
	for _, job := range tr.timeline.current.Jobs {
		switch {
		case job.State == source.JobFailed && job.Blocking:
			last = append(last, attempt{job: job, link: job.URL})
		case job.State == source.JobFailed:
			informing = append(informing, attempt{job: job, link: job.URL})
		}
		for _, link := range job.Attempts {
			if job.Blocking {
				retried = append(retried, attempt{job: job, link: link, isRetried: true})
			}
		}
	}
	// Many informing jobs fail in every payload. Those that passed lately tell the most.
	slices.SortStableFunc(informing, func(a, b attempt) int {
		return cmp.Compare(len(tr.timeline.streak(a.job)), len(tr.timeline.streak(b.job)))
	})
	if limit := tr.Config.Limits.InformingJobs; len(informing) > limit {
		tr.addLesserUnread(fmt.Sprintf("%d of the %d failed informing jobs", len(informing)-limit, len(informing)),
			fmt.Errorf("at most %d are read (limits.informing_jobs)", limit))
		informing = informing[:limit]
	}
	return slices.Concat(last, retried, informing)
}

// earlierLinks returns the runs that tell since when the failed jobs have failed in this way.
func (tr *triage) earlierLinks(attempts []attempt) []string {
	var links []string
	for _, blocking := range []bool{true, false} {
		for age, earlier := range tr.timeline.earlier {
			for _, a := range attempts {
				job := earlier.Job(a.job.Name)
				isInStreak := age < len(tr.timeline.streak(a.job)) && job.State == source.JobFailed
				if a.job.Blocking == blocking && !a.isRetried && isInStreak {
					links = append(links, job.URL)
				}
			}
		}
	}
	return links[:min(len(links), tr.Config.Limits.EarlierRuns)]
}

// runs holds the reports of the runs that are being read, by link.
type runs struct {
	mu      sync.Mutex
	reports map[string]*report.Report
	errs    map[string]error
	// blockingRead and allRead are closed when those runs have been read.
	blockingRead, allRead chan struct{}
}

var errNoRun = errors.New("the release controller links to no run")

func startReading(
	read func(string, func(*report.Report)) (*report.Report, error), attempts []attempt, earlier []string,
) *runs {
	rs := &runs{
		reports: map[string]*report.Report{}, errs: map[string]error{},
		blockingRead: make(chan struct{}), allRead: make(chan struct{}),
	}
	var g errgroup.Group
	g.SetLimit(runsAtOnce)
	start := func(link string, wg *sync.WaitGroup) {
		wg.Add(1)
		g.Go(func() error {
			defer wg.Done()
			r, err := (*report.Report)(nil), errNoRun
			if link != "" {
				r, err = read(link, func(early *report.Report) { rs.set(link, early, nil) })
			}
			rs.set(link, r, err)
			return nil
		})
	}
	go func() {
		var blocking, others sync.WaitGroup
		for _, a := range attempts {
			if a.job.Blocking {
				start(a.link, &blocking)
			}
		}
		go func() {
			blocking.Wait()
			close(rs.blockingRead)
		}()
		for _, a := range attempts {
			if !a.job.Blocking {
				start(a.link, &others)
			}
		}
		for _, link := range earlier {
			start(link, &others)
		}
		_ = g.Wait() // none fails
		close(rs.allRead)
	}()
	return rs
}

func (rs *runs) set(link string, r *report.Report, err error) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.reports[link] = r
	rs.errs[link] = err
}

// get returns a run's report. It is nil if the run has not been read, and err says why if it cannot be.
func (rs *runs) get(link string) (r *report.Report, err error) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return rs.reports[link], rs.errs[link]
}

func (rs *runs) waitForFirstAnswer() {
	select {
	case <-rs.blockingRead:
	case <-time.After(firstAnswerTime):
	}
}

func (rs *runs) wait() { <-rs.allRead }

// listUnreadRuns lists the attempts that could not be read, and those that may show more when they are read again.
func (tr *triage) listUnreadRuns(attempts []attempt) {
	for _, a := range attempts {
		name := a.job.Name
		if a.isRetried {
			name = "an earlier attempt of " + name
		}
		list := &tr.lesserUnread
		if a.blocks() {
			list = &tr.unread
		}
		r, err := tr.runs.get(a.link)
		if err != nil {
			*list = append(*list, tr.gap(name, err))
			continue
		}
		if i := slices.IndexFunc(r.Unread, func(u report.Unread) bool { return u.Transient }); i >= 0 {
			gap := r.Unread[i]
			gap.What += " of " + name
			*list = append(*list, gap)
		}
	}
}
