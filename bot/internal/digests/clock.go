package digests

import (
	"time"

	"github.com/prow-lookout/lookout/bot/internal/queue"
)

// wallClock reads a schedule of UTC times as the wall-clock times of a zone.
// Cron's own zones skip a time that the clocks jump over, and give one that
// comes twice twice. Here each comes once.
type wallClock struct {
	schedule queue.Schedule
	zone     *time.Location
}

// Next returns the first moment of the schedule after t.
func (w wallClock) Next(t time.Time) time.Time {
	const largestJump = 3 * time.Hour
	wall := w.shown(t).Add(-largestJump)
	for {
		if wall = w.schedule.Next(wall); wall.IsZero() {
			return wall
		}
		if moment := w.moment(wall); moment.After(t) {
			return moment
		}
	}
}

// previous returns the last moment of the schedule before t.
func (w wallClock) previous(t time.Time) time.Time {
	const longestGap = 9 * 366 * 24 * time.Hour // between two leap days
	last := t.Add(-24 * time.Hour)
	for back := time.Hour; back < 2*longestGap; back *= 2 {
		found := false
		for m := w.Next(t.Add(-back)); !m.IsZero() && m.Before(t); m = w.Next(m) {
			last, found = m, true
		}
		if found {
			break
		}
	}
	return last
}

// shown returns what the zone's clocks show at t, as a UTC time.
func (w wallClock) shown(t time.Time) time.Time {
	_, offset := t.In(w.zone).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// moment returns when the zone's clocks show wall, or else when they jump over it.
func (w wallClock) moment(wall time.Time) time.Time {
	t := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), 0, w.zone)
	switch start, end := t.ZoneBounds(); w.shown(t).Compare(wall) {
	case -1:
		return end
	case +1:
		return start
	default:
		return t
	}
}
