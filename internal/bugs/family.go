package bugs

import (
	"cmp"
	"maps"
	"slices"

	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/report"
)

// maxChain bounds a walk along links, which people can tie in a circle.
const maxChain = 20

// A family is a bug and its backports, the original first.
type family []*record

func (f family) has(id string) bool {
	return slices.ContainsFunc(f, func(b *record) bool { return b.ID == id })
}

func (f family) isOpen() bool {
	return slices.ContainsFunc(f, func(b *record) bool { return isOpen(&b.Bug) })
}

// canonical follows a bug's duplicate links to the last one that can be seen.
func (r *reader) canonical(b *record) (*record, error) {
	for chain := (family{b}); len(chain) < maxChain; chain = append(chain, b) {
		next, err := r.record(b.DuplicateOf)
		if err != nil || next == nil {
			return b, err
		}
		if chain.has(next.ID) { // every way into a circle must end at the same bug
			return slices.MinFunc(chain[slices.Index(chain, next):], olderFirst), nil
		}
		b = next
	}
	return b, nil
}

func olderFirst(a, b *record) int {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID))
}

// family returns the bugs that clone links join to b, in either direction and
// even through a bug that is absent or hidden.
func (r *reader) family(b *record) (family, error) {
	f := family{b}
	ids := []string{b.ID, b.CloneOf}
	for i := 0; i < len(ids) && len(f) < 2*maxChain; i++ {
		if ids[i] == "" || slices.Contains(ids[:i], ids[i]) {
			continue
		}
		kin, err := r.records(`clone_of = $1`, ids[i])
		if err != nil {
			return nil, err
		}
		own, err := r.record(ids[i])
		if err != nil {
			return nil, err
		}
		for _, k := range append(kin, own) {
			if k != nil && !f.has(k.ID) {
				f, ids = append(f, k), append(ids, k.ID, k.CloneOf)
			}
		}
	}
	slices.SortFunc(f, olderFirst)
	if i := slices.IndexFunc(f, func(b *record) bool { return !f.has(b.CloneOf) }); i > 0 {
		f = slices.Concat(f[i:i+1], f[:i], f[i+1:])
	}
	return f, nil
}

// home returns the bug that b is in the end a duplicate of, or else b, and its family.
func (r *reader) home(b *record) (*record, family, error) {
	b, err := r.canonical(b)
	if err != nil {
		return nil, nil, err
	}
	f, err := r.family(b)
	return b, f, err
}

// relate turns leads into the answer: one entry for each family, under the bug
// in which the work is done.
func (ix *Index) relate(in *inquiry) ([]report.Bug, error) {
	covered := map[string]bool{}
	for _, id := range in.rejected {
		covered[id] = true
	}
	found, err := ix.ownClones(in, covered)
	if err != nil {
		return nil, err
	}
	for _, l := range in.leads {
		if l.bug != nil && l.proof >= readsAlike {
			_, f, err := in.home(l.bug)
			if err != nil {
				return nil, err
			}
			l.open = f.isOpen()
		}
	}
	similar := 0
	for _, l := range slices.SortedFunc(maps.Values(in.leads), order) {
		if len(found) >= in.limit || !in.listing && similar == maxSimilar {
			break
		}
		if covered[l.id] {
			continue
		}
		entry, f, err := ix.entry(in, l)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(f, func(b *record) bool { return covered[b.ID] }) {
			continue
		}
		for _, b := range f {
			covered[b.ID] = true
		}
		if found = append(found, entry); entry.Relation == report.Similar {
			similar++
		}
	}
	return found, nil
}

// ownClones returns the one entry for the family of the bug that was asked
// about, if it has one, and marks that family as covered.
func (ix *Index) ownClones(in *inquiry, covered map[string]bool) ([]report.Bug, error) {
	if in.self == nil {
		return nil, nil
	}
	f, err := in.family(&record{Bug: *in.self})
	if err != nil {
		return nil, err
	}
	for _, b := range f {
		covered[b.ID] = true
	}
	why := in.self.ID + " is a clone of it"
	if f[0].ID == in.self.ID {
		why = "a clone of " + in.self.ID
	}
	if f = slices.DeleteFunc(f, func(b *record) bool { return b.ID == in.self.ID }); len(f) == 0 {
		return nil, nil
	}
	return []report.Bug{ix.describeFamily(f, report.Clone, why)}, nil
}

// entry words a lead, and returns the family that it stands for.
func (ix *Index) entry(in *inquiry, l *lead) (report.Bug, family, error) {
	if l.bug == nil {
		entry := ix.describe(&tracker.Bug{ID: l.id})
		entry.Relation, entry.Why = l.relation(), l.why+"; not in the bug index"
		return entry, nil, nil
	}
	b, f, err := in.home(l.bug)
	if err != nil {
		return report.Bug{}, nil, err
	}
	if in.self != nil && b.ID == in.self.ID {
		return ix.describeFamily(family{l.bug}, report.Duplicate, "closed as a duplicate of "+b.ID), family{l.bug}, nil
	}
	relation, why := l.relation(), l.why
	if b != l.bug {
		why += " (in " + l.id + ", closed as its duplicate)"
	}
	if l.proof > readsAlike { // too much hangs on these for text alone
		var fix string
		if relation, fix = f.against(in.payload); fix != "" {
			why = fix + "; " + why
		}
	}
	return ix.describeFamily(f, relation, why), f, nil
}

func (ix *Index) describeFamily(f family, relation report.Relation, why string) report.Bug {
	entry := ix.describe(&f[0].Bug)
	entry.Relation, entry.Why = relation, why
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
