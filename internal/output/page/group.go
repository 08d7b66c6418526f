package page

import (
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

// listedParts is how many variants of each sort a group's page shows before a fold.
const listedParts = 6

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
	// Suspects are the pull requests that may have brought a new cause.
	Suspects []report.Suspect `json:"suspects,omitempty"`
	// Remarks qualify Bugs and Suspects, as in "the bug index is empty".
	Remarks []string `json:"remarks,omitempty"`
}

type groupView struct {
	*Group
	Plot       plot
	Breakdowns []list[history.Part]
}

// Page returns the group's page.
func (g *Group) Page() Page {
	v := groupView{Group: g, Plot: plotOf(g.Trend, g.Runs)}
	for _, b := range g.Variants {
		v.Breakdowns = append(v.Breakdowns, listOf(b.By, b.Parts, listedParts))
	}
	return Page{"group", g.Title, v}
}
