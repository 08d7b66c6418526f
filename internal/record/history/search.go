package history

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/record/textindex"
	"github.com/prow-lookout/lookout/report"
)

// A Search asks for the runs that did not pass, and whose failed tests, quotes or error lines hold a text.
type Search struct {
	// Text is compared without regard to case and spacing.
	Text string
	// Jobs, if set, must match in the name of a run's job.
	Jobs *regexp.Regexp
	// Since, if set, leaves out the runs that finished before it.
	Since time.Time
	// Limit runs are listed, after skipping the newest Offset. All are counted.
	Offset, Limit int
}

// Sightings are the runs that a Search found.
type Sightings struct {
	// Count is the number of runs. First and Last are when the first and the last of them finished.
	Count int       `json:"count"`
	First time.Time `json:"first,omitzero"`
	Last  time.Time `json:"last,omitzero"`
	// FirstRun and LastRun are nil if Count is 0.
	FirstRun *Sighting `json:"first_run,omitempty"`
	LastRun  *Sighting `json:"last_run,omitempty"`
	// Jobs counts the runs in each job, the most first.
	Jobs []JobRuns `json:"jobs"`
	// Trend counts the runs on each of up to 30 days. It ends as a Group's does.
	Trend []DayCount `json:"trend"`
	// Runs lists the runs that Offset and Limit select, newest first.
	Runs []Sighting `json:"runs"`
	// Searched is the number of recorded runs of the selected jobs, of any age and result.
	Searched int `json:"searched"`
	// Unindexed counts the runs that an older version recorded, and that could not be searched yet.
	Unindexed int `json:"unindexed,omitempty"`
}

// A Sighting is one run that a Search found.
type Sighting struct {
	Job      string    `json:"job"`
	BuildID  string    `json:"build_id"`
	URL      string    `json:"url"`
	Finished time.Time `json:"finished"`
	// Text is the test's name, the quote or the error line that matched.
	Text string `json:"text"`
	// Payload is the one under test, if it is known exactly.
	Payload string `json:"payload,omitempty"`

	// Cause is the run's first cause, with its current fingerprint, if that cause quotes the
	// text or explains the test that has it.
	Cause *report.Cause `json:"-"`
}

// JobRuns counts some of a job's runs.
type JobRuns struct {
	Job  string `json:"job"`
	Runs int    `json:"runs"`
}

// Search returns the runs that hold a text, among those that the audience may see.
func (h *History) Search(ctx context.Context, q Search, audience report.Clearance) (*Sightings, error) {
	s := &Sightings{Jobs: []JobRuns{}, Trend: []DayCount{}, Runs: []Sighting{}}
	var err error
	if s.Unindexed, err = h.indexSome(ctx, audience); err != nil {
		return nil, err
	}
	jobs, err := h.jobs(ctx, audience)
	if err != nil {
		return nil, err
	}
	for id, job := range jobs {
		if q.Jobs == nil || q.Jobs.MatchString(job.Name) {
			s.Searched += job.runs
		} else {
			delete(jobs, id)
		}
	}
	runs, err := textindex.Search(ctx, h.db.Reader, q.Text, q.Since.Unix())
	if err != nil {
		return nil, fmt.Errorf("search the recorded runs: %w", err)
	}
	runs = slices.DeleteFunc(runs, func(r textindex.Run) bool { return jobs[r.Job].runs == 0 })
	if len(runs) == 0 {
		return s, nil
	}
	slices.SortFunc(runs, newestFirst)
	s.Count = len(runs)
	s.First, s.Last = unix(runs[len(runs)-1].Finished), unix(runs[0].Finished)
	s.Jobs = countRunsByJob(runs, jobs)
	s.Trend = h.countRunsByDay(runs, q.Since)
	return s, h.listSightings(ctx, s, runs, q)
}

func newestFirst(a, b textindex.Run) int {
	if a.Finished != b.Finished {
		return cmp.Compare(b.Finished, a.Finished)
	}
	return cmp.Compare(a.ID, b.ID)
}

// indexSome indexes one batch of the runs that an older version recorded, so that a small history
// needs no upkeep. It returns how many of those that the audience may see remain.
func (h *History) indexSome(ctx context.Context, audience report.Clearance) (remaining int, err error) {
	mayHaveMore, err := h.indexBatch(ctx)
	if err != nil || !mayHaveMore {
		return 0, err
	}
	return h.Unindexed(ctx, audience)
}

func countRunsByJob(runs []textindex.Run, jobs map[int64]Job) []JobRuns {
	byID := map[int64]int{}
	for _, r := range runs {
		byID[r.Job]++
	}
	byName := map[string]int{} // a job has an id for each restriction
	for id, n := range byID {
		byName[jobs[id].Name] += n
	}
	return mostRunsFirst(byName)
}

func mostRunsFirst(byName map[string]int) []JobRuns {
	var counts []JobRuns
	for name, n := range byName {
		counts = append(counts, JobRuns{name, n})
	}
	slices.SortFunc(counts, func(a, b JobRuns) int { return cmp.Or(b.Runs-a.Runs, cmp.Compare(a.Job, b.Job)) })
	return counts
}

// countRunsByDay returns the trend of some runs, which are newest first, without the days before since.
func (h *History) countRunsByDay(runs []textindex.Run, since time.Time) []DayCount {
	trend := h.emptyTrend(unix(runs[0].Finished))
	start := trend[0].Day.Unix()
	for _, r := range runs {
		if r.Finished >= start {
			trend[(r.Finished-start)/int64(Day.Seconds())].Runs++
		}
	}
	return slices.DeleteFunc(trend, func(d DayCount) bool { return d.Day.Before(since.Truncate(Day)) })
}

// listSightings sets the Runs, FirstRun and LastRun of s. runs are all that were found, newest first.
func (h *History) listSightings(ctx context.Context, s *Sightings, runs []textindex.Run, q Search) error {
	first, last := runs[len(runs)-1], runs[0]
	listed := runs[min(q.Offset, len(runs)):]
	listed = listed[:min(q.Limit, len(listed))]
	ids := []int64{first.ID, last.ID}
	for _, r := range listed {
		ids = append(ids, r.ID)
	}
	byID, err := h.readSightings(ctx, ids, textindex.Fold(q.Text))
	if err != nil {
		return fmt.Errorf("read the runs that were found: %w", err)
	}
	s.FirstRun, s.LastRun = byID[first.ID], byID[last.ID]
	for _, r := range listed {
		if sighting := byID[r.ID]; sighting != nil { // it may have been deleted since it was found
			s.Runs = append(s.Runs, *sighting)
		}
	}
	return nil
}

// readSightings describes some runs that hold a folded piece of text.
func (h *History) readSightings(ctx context.Context, ids []int64, piece string) (map[int64]*Sighting, error) {
	byID := map[int64]*Sighting{}
	holds := func(text string) bool { return strings.Contains(textindex.Fold(text), piece) }
	scan := func(rows *sql.Rows) error {
		var (
			id, end     int64
			fingerprint string
			body        []byte
		)
		if err := rows.Scan(&id, &end, &fingerprint, &body); err != nil {
			return err
		}
		r, err := unpackReport(body)
		if err != nil {
			return err
		}
		s := &Sighting{
			Job: r.Run.Job, BuildID: r.Run.BuildID, URL: r.Run.URL, Finished: unix(end),
			Payload: payloadName(r.Run.ToVersion),
		}
		texts := searchedTexts(r)
		if i := slices.IndexFunc(texts, holds); i >= 0 {
			s.Text = redact.String(strings.Join(strings.Fields(texts[i]), " "))
		}
		if top := r.Top(); top != nil && slices.ContainsFunc(textsOfFirstCause(r), holds) {
			top.Fingerprint = fingerprint
			s.Cause = top
		}
		byID[id] = s
		return nil
	}
	err := store.EachRow(ctx, h.db.Reader, scan, `SELECT r.id, finished, COALESCE(fingerprint, ''), body
		FROM history_runs r JOIN history_reports ON run = r.id LEFT JOIN history_variants v ON v.id = r.variant
		WHERE r.id IN `+store.IntList(ids))
	return byID, err
}

// textsOfFirstCause returns the searched texts of a report's first cause and of its first failed
// test, which is one that the cause explains if there is any.
func textsOfFirstCause(r *report.Report) []string {
	return searchedTexts(&report.Report{Causes: r.Causes[:1], FailedTests: r.FailedTests[:min(1, len(r.FailedTests))]})
}
