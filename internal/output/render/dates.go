package render

import "time"

// Day returns a time's date in its own zone, as in "2 Jan". It adds the year if that is not the year of now.
func Day(t, now time.Time) string {
	if t.Year() != now.In(t.Location()).Year() {
		return t.Format("2 Jan 2006")
	}
	return t.Format("2 Jan")
}

// Moment is Day with the time of day, as in "2 Jan 15:04".
func Moment(t, now time.Time) string { return Day(t, now) + t.Format(" 15:04") }
