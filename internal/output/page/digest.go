package page

import (
	"net/url"
	"time"

	"github.com/prow-lookout/lookout/internal/record/digest"
	"github.com/prow-lookout/lookout/internal/record/history"
)

// listedPaths is how many paths, and causes that are gone, the digest's page shows before a fold.
const listedPaths = 16

// formTime is the layout of a datetime-local input.
const formTime = "2006-01-02T15:04:05"

// A Filter is the text in the form of the digest's page.
type Filter struct{ Jobs, From, To string }

// filterOf returns the Filter that selects exactly a period. It has dates only for whole days.
func filterOf(jobs string, from, to time.Time, isWholeDays bool) Filter {
	from, to = from.UTC(), to.UTC()
	if isWholeDays {
		return Filter{jobs, from.Format(time.DateOnly), to.Add(-history.Day).Format(time.DateOnly)}
	}
	return Filter{jobs, from.Format(formTime), to.Format(formTime)}
}

// Path returns the address of the digest that f selects, below the site's root.
func (f Filter) Path() string {
	return "digest?" + url.Values{"jobs": {f.Jobs}, "from": {f.From}, "to": {f.To}}.Encode()
}

// InputType returns the type of input that can hold a value. A browser empties an input of any other type.
func (Filter) InputType(value string) string {
	parses := func(layout string) bool {
		_, err := time.Parse(layout, value)
		return err == nil
	}
	switch {
	case value == "", parses(time.DateOnly):
		return "date"
	case parses(formTime), parses("2006-01-02T15:04"):
		return "datetime-local"
	default:
		return "text"
	}
}

// A Digest is a digest, and where to look if it is empty or not the one that was asked for.
type Digest struct {
	*digest.Digest
	// LastDay is the last day on which its jobs ran, and LastDayOfAll that of any job.
	// They are zero if there is none, and also if the digest has runs.
	LastDay, LastDayOfAll time.Time
	// Instead says why this digest is shown in place of the usual one, or is "".
	Instead string
}

type digestView struct {
	Digest
	Filter Filter
	// Step names the period's length. Earlier and Later are the periods beside it; either may be nil.
	Step           string
	Earlier, Later *Filter
	// Elsewhere is a digest that has runs, if this one has none.
	Elsewhere *Filter

	Sections   []list[digest.Group]
	ShownPaths list[digest.Path]
	ShownGone  list[digest.Group]
}

// Page returns the digest's page.
func (d Digest) Page() Page {
	v := digestView{
		Digest:     d,
		Filter:     filterOf(d.Jobs, d.From, d.To, d.IsWholeDays()),
		ShownPaths: listOf("Upgrade paths", d.Paths, listedPaths),
		ShownGone:  listOf("Gone", d.Gone, listedPaths),
	}
	v.addNeighbours()
	for _, section := range digest.Sections() {
		v.Sections = append(v.Sections, listOf(section.Heading(), d.In(section), digest.Listed))
	}
	switch {
	case !d.LastDay.IsZero():
		v.Elsewhere = new(filterOf(d.Jobs, d.LastDay, d.LastDay.Add(history.Day), true))
	case !d.LastDayOfAll.IsZero():
		v.Elsewhere = new(filterOf(".", d.LastDayOfAll, d.LastDayOfAll.Add(history.Day), true))
	}
	return Page{"digest", d.Scope() + ", " + d.Period(), v}
}

// addNeighbours sets the periods of the same length before and after the digest's, unless they are in the future.
func (v *digestView) addNeighbours() {
	length := v.To.Sub(v.From)
	if length > 366*history.Day {
		return
	}
	v.Step = "period"
	if length == history.Day {
		v.Step = "day"
	}
	v.Earlier = new(filterOf(v.Jobs, v.From.Add(-length), v.From, v.IsWholeDays()))
	if v.To.Before(v.Made) {
		v.Later = new(filterOf(v.Jobs, v.To, v.To.Add(length), v.IsWholeDays()))
	}
}

// BadFilter returns the digest's form as it was filled in, with what is wrong with it.
func BadFilter(f Filter, problem string) Page {
	return Page{"filter", "Digest", struct {
		Filter  Filter
		Problem string
	}{f, problem}}
}
