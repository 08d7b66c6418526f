package bugs

import (
	"context"

	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/report"
)

// IsRestricted reports whether a bug is known to have a restriction that an audience may not see.
// That includes a bug which was left out of the index for its restriction.
func (ix *Index) IsRestricted(ctx context.Context, id string, c report.Clearance) (isRestricted bool, err error) {
	id = tracker.ID(clean(id))
	records, err := selectRecords(ctx, ix.db.Reader, `id = $1`, id)
	switch {
	case err != nil:
		return false, err
	case len(records) > 0:
		return !c.Allows(records[0].Restriction), nil
	}
	err = ix.eachLeftOut(ctx, []string{id}, func(note leftOut) { isRestricted = !c.Allows(note.Restriction) })
	return isRestricted, err
}
