package bugs

import (
	"maps"
	"slices"

	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/report"
)

// results turns a search's candidates into the list that is shown: one entry for each
// family, best first. A candidate that was closed as a duplicate is shown as its canonical bug.
func (ix *Index) results(s *search) ([]report.Bug, error) {
	// excluded holds the bugs that are rejected, or already part of an entry.
	excluded := map[string]bool{}
	for _, id := range s.rejected {
		excluded[id] = true
	}
	found, err := ix.ownClones(s, excluded)
	if err != nil {
		return nil, err
	}
	candidates, err := s.sortedCandidates()
	if err != nil {
		return nil, err
	}
	similar := 0
	for _, c := range candidates {
		enoughSimilar := !s.listNearest && similar == maxSimilar
		if len(found) >= s.limit || enoughSimilar {
			break
		}
		if excluded[c.id] {
			continue
		}
		entry, f, err := ix.describeCandidate(s, c)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(f, func(b *record) bool { return excluded[b.ID] }) {
			continue
		}
		for _, b := range f {
			excluded[b.ID] = true
		}
		found = append(found, entry)
		if entry.Relation == report.Similar {
			similar++
		}
	}
	return found, nil
}

// sortedCandidates looks up which candidates are still open, and returns them all, best first.
func (s *search) sortedCandidates() ([]*candidate, error) {
	for _, c := range s.candidates {
		if c.bug == nil || !c.sameCause() {
			continue
		}
		_, f, err := s.canonicalFamily(c.bug)
		if err != nil {
			return nil, err
		}
		c.open = f.isOpen()
	}
	return slices.SortedFunc(maps.Values(s.candidates), bestFirst), nil
}

// ownClones returns one entry for the clones of the bug that is being triaged, if it has any.
// It adds the bug's whole family to excluded.
func (ix *Index) ownClones(s *search, excluded map[string]bool) ([]report.Bug, error) {
	if s.self == nil {
		return nil, nil
	}
	f, err := s.family(&record{Bug: *s.self})
	if err != nil {
		return nil, err
	}
	for _, b := range f {
		excluded[b.ID] = true
	}
	why := s.self.ID + " is a clone of it"
	if f[0].ID == s.self.ID {
		why = "a clone of " + s.self.ID
	}
	f = slices.DeleteFunc(f, func(b *record) bool { return b.ID == s.self.ID })
	if len(f) == 0 {
		return nil, nil
	}
	return []report.Bug{ix.describeFamily(f, report.Clone, why)}, nil
}

// describeCandidate returns a candidate's entry, and the family that the entry stands for.
func (ix *Index) describeCandidate(s *search, c *candidate) (report.Bug, family, error) {
	if c.bug == nil {
		entry := ix.describe(&tracker.Bug{ID: c.id})
		entry.Relation = c.relation()
		entry.Why = c.why + "; not in the bug index"
		return entry, nil, nil
	}
	canonical, f, err := s.canonicalFamily(c.bug)
	if err != nil {
		return report.Bug{}, nil, err
	}
	if s.self != nil && canonical.ID == s.self.ID {
		f = family{c.bug}
		return ix.describeFamily(f, report.Duplicate, "closed as a duplicate of "+canonical.ID), f, nil
	}
	relation := c.relation()
	why := c.why
	if canonical != c.bug {
		why += " (in " + c.id + ", closed as its duplicate)"
	}
	// Similar text alone is too weak to claim a regression or a missing backport.
	if c.kind > matchDuplicateText {
		var fix string
		relation, fix = f.relationTo(s.payload)
		if fix != "" {
			why = fix + "; " + why
		}
	}
	entry := ix.describeFamily(f, relation, why)
	if pending := f.fixStatus(s.payload.release).pending; relation == report.MissingBackport && pending != nil {
		entry.OpenBackport = pending.ID
	}
	return entry, f, nil
}

func (ix *Index) describeFamily(f family, relation report.Relation, why string) report.Bug {
	entry := ix.describe(&f[0].Bug)
	entry.Relation = relation
	entry.Why = why
	for _, b := range f[1:] {
		entry.Clones = append(entry.Clones, b.ID)
		for _, fix := range b.Fixes {
			if !slices.ContainsFunc(entry.Fixes, func(f report.Fix) bool { return f.URL == fix.URL }) {
				entry.Fixes = append(entry.Fixes, fix)
			}
		}
	}
	return entry
}

func (ix *Index) describe(b *tracker.Bug) report.Bug {
	entry := report.Bug{ID: b.ID, URL: b.URL, Title: b.Title, Status: b.Status, Fixes: slices.Clone(b.Fixes)}
	if entry.URL == "" && ix.Trackers != nil {
		entry.URL = ix.Trackers.CertainLink(b.ID)
	}
	return entry
}
