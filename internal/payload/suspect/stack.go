package suspect

import (
	"fmt"
	"path"
	"strings"
)

// nearLines is how far from the line that failed a change still counts as being at that place.
const nearLines = 10

// stackEvidence compares the source files and functions that a failure names with those that the pull request changes.
func stackEvidence(c *change, clues *clues) evidence {
	var best evidence
	for _, fr := range clues.frames {
		for _, f := range c.files {
			if fr.isIn(c, f) {
				best = stronger(best, fr.evidence(f).times(fr.weight))
			}
		}
	}
	return best
}

// isIn reports whether a frame may be in a changed file. A frame with a function names only the file's folder.
func (fr frame) isIn(c *change, f *file) bool {
	changed := f.path
	if fr.function != "" {
		changed = path.Dir(f.path) + "/"
	}
	switch {
	case f.weight == inertFile:
		return false
	case fr.repo == "" && !strings.Contains(fr.file, "/"): // as Go's package testing prints it
		return path.Base(changed) == fr.file && endToEndPath.MatchString(changed)
	case fr.repo == "":
		return strings.HasSuffix("/"+changed, "/"+fr.file) || strings.HasSuffix(fr.file, "/"+changed)
	case strings.EqualFold(fr.repo, c.Repo):
		return changed == fr.file
	}
	return strings.HasSuffix(changed, "vendor/github.com/"+fr.repo+"/"+fr.file)
}

func (fr frame) evidence(f *file) evidence {
	ending := "where the failure was reported"
	if fr.inCrash {
		ending = "in the stack of the crash"
	}
	if fr.function != "" {
		if i, ok := f.functions[fr.function]; ok {
			at := place{f, &f.lines[i]}
			why := fmt.Sprintf("it changes %s, %s, at %s", fr.function, ending, at)
			return evidence{points: sameFunction, why: why, at: at}
		}
		at := place{file: f}
		return evidence{points: samePackage, why: fmt.Sprintf("it changes %s, whose package is %s", at, ending), at: at}
	}
	e := evidence{points: sameFile, at: place{file: f}}
	if near := f.changedNear(fr.line); near != nil {
		e = evidence{points: samePlace, at: place{f, near}, isDirect: fr.inCrash}
		if near.number != fr.line {
			ending = fmt.Sprintf("near line %d, %s", fr.line, ending)
		}
	}
	e.why = fmt.Sprintf("it changes %s, %s", e.at, ending)
	if !strings.Contains(fr.file, "/") { // many repositories have a file of that name
		return e.times(sideClue)
	}
	return e
}

// changedNear returns the changed line that is nearest to a line of the new file, or nil if none is within nearLines.
func (f *file) changedNear(number int) *line {
	var nearest *line
	distance := nearLines + 1
	for i, l := range f.lines {
		if d := max(l.position-number, number-l.position); d < distance || (d == distance && nearest != nil && l.added) {
			nearest, distance = &f.lines[i], d
		}
	}
	return nearest
}
