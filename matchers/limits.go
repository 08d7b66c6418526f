package matchers

import "cmp"

// Limits bound what one file may cost. Past one, the report lists what was left out.
// A zero field means its default.
type Limits struct {
	// LineBytes is the length at which a line is cut.
	LineBytes int
	// YAMLAliases is how many aliases a YAML document may use.
	YAMLAliases int
	// YAMLDepth and XMLDepth are how deep a document may nest.
	YAMLDepth, XMLDepth int
}

func (l Limits) orDefault() Limits {
	l.LineBytes, l.XMLDepth = cmp.Or(l.LineBytes, 4<<20), cmp.Or(l.XMLDepth, 200)
	return l
}
