package report

import "slices"

// A Restriction names who may see a piece of material, as KIND:NAME: for
// example "bucket:qe-private-deck" or "jira:Red Hat Employee". The empty
// Restriction is public.
type Restriction string

// A Clearance lists the restrictions that an audience may see. The zero
// Clearance sees public material only.
type Clearance []Restriction

// Allows reports whether the audience may see material restricted by r.
func (c Clearance) Allows(r Restriction) bool {
	return r == "" || slices.Contains(c, r)
}
