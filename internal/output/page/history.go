package page

import (
	"time"

	"github.com/prow-lookout/lookout/internal/record/digest"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

// How much the digest's and a group's pages list. Their JSON has everything.
const (
	listedPaths = 16
	listedParts = 6
)

type digestView struct {
	*digest.Digest
	// FirstDay and LastDay fill the form. Earlier and Later are the days beside them.
	FirstDay, LastDay, Earlier, Later string
	Sections                          []list[digest.Group]
	ShownPaths                        list[digest.Path]
	ShownGone                         list[digest.Group]
}

// Digest returns the page of a digest.
func Digest(d *digest.Digest) Page {
	day := func(t time.Time) string { return t.UTC().Format(time.DateOnly) }
	last := d.To.Add(-time.Second)
	v := digestView{
		Digest: d, FirstDay: day(d.From), LastDay: day(last), Earlier: day(d.From.Add(-time.Second)), Later: day(d.To),
		ShownPaths: list[digest.Path]{"Upgrade paths", first(d.Paths, listedPaths), len(d.Paths)},
		ShownGone:  list[digest.Group]{"Gone", first(d.Gone, listedPaths), len(d.Gone)},
	}
	for _, section := range digest.Sections() {
		groups := d.In(section)
		v.Sections = append(v.Sections, list[digest.Group]{section.Heading(), first(groups, digest.Listed), len(groups)})
	}
	return Page{"digest", d.Scope() + ", " + d.Period(), v}
}

// A Group is all that is known of one cause.
type Group struct {
	Title string `json:"title"`
	*history.Group
	// Cause is that of a recent run.
	Cause  *report.Cause   `json:"cause"`
	Bugs   []report.Bug    `json:"bugs"`
	Change *history.Change `json:"change,omitempty"`
	Muted  *history.Mute   `json:"muted,omitempty"`
	Right  int             `json:"right"`
	Wrong  int             `json:"wrong"`
}

type groupView struct {
	*Group
	Plot       plot
	Breakdowns []list[history.Part]
}

// Page returns the group's page.
func (g *Group) Page() Page {
	v := groupView{Group: g, Plot: plotOf(g.Trend)}
	for _, b := range g.Variants {
		v.Breakdowns = append(v.Breakdowns, list[history.Part]{b.By, first(b.Parts, listedParts), len(b.Parts)})
	}
	return Page{"group", g.Title, v}
}

// A Signature is a signature and its usage.
type Signature struct {
	ID       string          `json:"id"`
	Title    string          `json:"title"`
	Role     string          `json:"role"`
	Category report.Category `json:"category"`
	history.Usage
	// Noisy is set if it names a cause, yet hits too many passing runs.
	Noisy bool `json:"noisy"`
}

// Doubted reports whether most of those who voted found the signature wrong.
func (s Signature) Doubted() bool { return s.Wrong > s.Right }

// Signatures returns the page that lists signatures, in the order given.
func Signatures(all []Signature) Page {
	var v struct {
		Used, Unused          []Signature
		Noisy, Doubted, Quiet int
	}
	for _, s := range all {
		if s.Usage == (history.Usage{}) {
			v.Unused = append(v.Unused, s)
			continue
		}
		v.Used = append(v.Used, s)
		if s.Noisy {
			v.Noisy++
		}
		if s.Doubted() {
			v.Doubted++
		}
		if s.Quiet {
			v.Quiet++
		}
	}
	return Page{"signatures", "Signatures", v}
}
