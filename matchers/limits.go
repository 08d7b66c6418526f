package matchers

// Limits bound what one file may cost. Past one, the report lists what was left out.
type Limits struct {
	// LineBytes is the length at which a line is cut.
	LineBytes int
	// YAMLAliases is how many aliases a YAML document may use.
	YAMLAliases int
	// YAMLDepth and XMLDepth are how deep a document may nest.
	YAMLDepth, XMLDepth int
}
