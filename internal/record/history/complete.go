package history

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/report"
)

// ErrLessComplete is returned for a report that was not recorded, because the
// history holds a more complete reading of its run.
var ErrLessComplete = errors.New("a more complete reading is recorded")

// FromRecord is the remark on a recorded report that is given in place of a new one.
const FromRecord = "this is the report that was recorded earlier"

// TimeLimit ends the reason of every gap that the deadline of a triage left.
const TimeLimit = "(limits.time)"

// Incomplete reports whether reading a run again may find more than r did.
func Incomplete(r *report.Report) bool {
	_, found := OpenGap(r)
	return found
}

// OpenGap returns a gap in r that another reading may close: a transient one if there is any, or
// else what was refused or not reached in time. Any other gap, such as a damaged file, is final.
func OpenGap(r *report.Report) (gap report.Unread, found bool) {
	for _, isOpen := range []func(report.Unread) bool{isTransient, isRefused, IsOutOfTime} {
		if i := slices.IndexFunc(r.Unread, isOpen); i >= 0 {
			return r.Unread[i], true
		}
	}
	return report.Unread{}, false
}

// HasTransientGap reports whether r lacks something that should become readable without anyone's help.
func HasTransientGap(r *report.Report) bool { return slices.ContainsFunc(r.Unread, isTransient) }

func isTransient(u report.Unread) bool { return u.Transient }

// isRefused reports whether access was denied. Like IsOutOfTime it goes by the
// reason's text, which is all that a stored report keeps of an error.
func isRefused(u report.Unread) bool { return strings.Contains(u.Why, fs.ErrPermission.Error()) }

// IsOutOfTime reports whether the deadline of a triage left a gap.
func IsOutOfTime(u report.Unread) bool { return strings.HasSuffix(u.Why, TimeLimit) }

// incompleteColumn returns the value of history_runs.incomplete: 1 for a report with a transient gap,
// 2 for any other Incomplete one, and otherwise 0.
func incompleteColumn(r *report.Report) int {
	switch {
	case HasTransientGap(r):
		return 1
	case Incomplete(r):
		return 2
	default:
		return 0
	}
}

// Complete reports whether a run is recorded, and not Incomplete.
func (h *History) Complete(ctx context.Context, job, buildID string) (bool, error) {
	// Ask the report, not the column incomplete: an older version recorded runs without setting that.
	r, err := storedReport(ctx, h.db.Reader, hash(job, buildID))
	return r != nil && !Incomplete(r), wrap("read the recorded run", err)
}

// IncompleteSince returns the links of the runs with a transient gap that were recorded
// since a time, the latest first.
func (h *History) IncompleteSince(ctx context.Context, since time.Time, limit int) ([]string, error) {
	links, err := store.Column[string](ctx, h.db.Reader,
		`SELECT url FROM history_runs WHERE incomplete = 1 AND recorded >= $1 ORDER BY recorded DESC LIMIT $2`,
		since.Unix(), limit)
	return links, wrap("list incomplete runs", err)
}

// storedReport returns a run's report whatever its restriction. It returns nil if there is
// none, and also if it is damaged, so that a new reading can replace it.
func storedReport(ctx context.Context, q store.Querier, id int64) (*report.Report, error) {
	bodies, err := store.Column[[]byte](ctx, q, `SELECT body FROM history_reports WHERE run = $1`, id)
	if err != nil {
		return nil, err
	}
	if len(bodies) == 0 {
		return nil, nil
	}
	r, err := unpackReport(bodies[0])
	if err != nil {
		return nil, nil
	}
	return r, nil
}

// checkComplete returns ErrLessComplete if r must not replace its run's record.
func checkComplete(ctx context.Context, tx *sql.Tx, r *report.Report) error {
	stored, err := storedReport(ctx, tx, hash(r.Run.Job, r.Run.BuildID))
	if stored == nil || err != nil {
		return err
	}
	// A run that turns out to be restricted must not stay public.
	newlyRestricted := r.Restriction != "" && stored.Restriction == ""
	if !newlyRestricted && lessComplete(r, stored) {
		return ErrLessComplete
	}
	return nil
}

// lessComplete reports whether r is a worse reading of a run than the stored one. Their sizes
// alone do not tell: a small log may hold the cause, and a large archive nothing.
func lessComplete(r, stored *report.Report) bool {
	// gain is positive if r has the stronger cause.
	gain := causeStrength(r.Top()) - causeStrength(stored.Top())
	switch {
	case hasOtherGap(r, stored):
		return lessCompleteWithNewGap(r, stored, gain)
	case Incomplete(stored) && !Incomplete(r):
		// The stored reading may be the larger: without its build log, a run's other logs are tried.
		return readLess(r, stored) && gain < 0
	default:
		// A partial copy of a run does not list the files that it lacks as unread.
		return readLess(r, stored) && gain <= 0
	}
}

// lessCompleteWithNewGap is lessComplete for an r that could not read something that stored could.
func lessCompleteWithNewGap(r, stored *report.Report, gain int) bool {
	fillsGap := hasOtherGap(stored, r)
	if fillsGap && (Incomplete(stored) || stored.Top() == nil) {
		return gain < 0 || (gain == 0 && Incomplete(r) && r.Read.Bytes < stored.Read.Bytes)
	}
	findsFirstCause := stored.Top() == nil && r.Top() != nil
	return readLess(r, stored) || (Incomplete(r) && !findsFirstCause)
}

func readLess(r, other *report.Report) bool {
	return r.Read.Files < other.Read.Files || r.Read.Bytes < other.Read.Bytes
}

// hasOtherGap reports whether r lists something as unread that other does not.
func hasOtherGap(r, other *report.Report) bool {
	return slices.ContainsFunc(r.Unread, func(u report.Unread) bool {
		return !slices.ContainsFunc(other.Unread, func(o report.Unread) bool { return o.What == u.What })
	})
}

// causeStrength orders causes by how much they explain.
func causeStrength(c *report.Cause) int {
	switch {
	case c == nil:
		return 0
	case c.Confidence == report.Low:
		return 1
	case c.Shallow:
		return 2
	case c.Confidence == report.Medium:
		return 3
	default:
		return 4
	}
}
