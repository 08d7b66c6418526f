package cluster_test

import (
	"testing"

	"github.com/prow-lookout/lookout/matchers/internal/cluster"
	"github.com/prow-lookout/lookout/report"
)

// BenchmarkRealGather measures collecting and judging, with the files already inflated.
func BenchmarkRealGather(b *testing.B) {
	_, g := realGather(b)
	names, size := g.names(), 0
	for _, text := range g {
		size += len(text)
	}
	b.SetBytes(int64(size))
	b.ReportAllocs()
	for b.Loop() {
		if j := diagnose(g.collect(b, names), cluster.Failure{}); j.Verdict != report.Healthy {
			b.Fatal(describe(j.Causes))
		}
	}
}
