package history

// UseRules stands in for a change of signatures or of the fingerprint algorithm.
func (h *History) UseRules(version string, fingerprint func(basis string) string) {
	h.rules = func() rules { return rules{version, fingerprint} }
}

// UseIndexBatches makes a few runs enough for several batches.
func (h *History) UseIndexBatches(size int) { h.indexBatchSize = size }
