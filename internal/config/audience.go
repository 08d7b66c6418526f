package config

import (
	"slices"

	"github.com/prow-lookout/lookout/report"
)

// Terminal is the destination of a command's own output.
const Terminal = "terminal"

// An Audience clears some destinations for some restricted material.
type Audience struct {
	// At lists destinations: "terminal", "slack:CHANNEL_ID", "jira:PROJECT" or "github:ORG/REPO".
	At   []string             `yaml:"at"`
	Sees []report.Restriction `yaml:"sees"`
}

// Audiences is all that is cleared. Any other destination sees public material only.
type Audiences []Audience

// Clearance returns what may be shown at a destination.
func (as Audiences) Clearance(destination string) report.Clearance {
	var c report.Clearance
	for _, a := range as {
		if slices.Contains(a.At, destination) {
			c = append(c, a.Sees...)
		}
	}
	return c
}
