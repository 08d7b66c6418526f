package web

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/prow-lookout/lookout/internal/output/page"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/digest"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
	"github.com/prow-lookout/lookout/report"
)

// BenchmarkMillion times what reads the history, with a million runs in it.
// Filling it takes a minute or two for each database.
func BenchmarkMillion(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkMillion(b, storetest.SQLite(b)) })
	b.Run("postgres", func(b *testing.B) { benchmarkMillion(b, storetest.Postgres(b)) })
}

func benchmarkMillion(b *testing.B, address string) {
	s := newTestSite(b, storetest.Open(b, address), nil)
	largest := s.Million()
	s.file(b, *largest.Top(), "DEMO-1", "An operand cannot be reconciled")
	maker := digest.NewMaker(s.History, s.deps.Bugs, s.deps.Config)
	for _, c := range []struct{ name, jobs string }{{"digest", ""}, {"digest-of-all-jobs", "."}} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				d, err := maker.Make(b.Context(), digest.Query{Jobs: c.jobs}, nil)
				if err != nil || len(d.Groups) < 100 {
					b.Fatalf("too few groups, or %v", err)
				}
				if err := d.Write(io.Discard, render.FormatSlack, render.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	for _, c := range []struct{ name, path string }{
		{"page-digest", "digest"},
		{"page-run", page.RunPath(largest.Run.Job, largest.Run.BuildID)},
		{"page-group", "groups/" + s.GroupOf(largest)},
		{"page-group-runs", "groups/" + s.GroupOf(largest) + "/runs?page=2"},
		{"page-job", page.JobPath(largest.Run.Job)},
		{"page-signatures", "signatures"},
		{"page-signature", "signatures/" + largest.Top().Signature},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				w := httptest.NewRecorder()
				s.handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://localhost/"+c.path, nil))
				if w.Code != http.StatusOK {
					b.Fatalf("status %d", w.Code)
				}
			}
		})
	}
	b.Run("record", func(b *testing.B) {
		failing := s.Failing(report.Cluster, largest.Top().Title)
		for b.Loop() {
			s.Add(s.Pass("4.21", "4.22", "aws-ovn", 0, failing))
		}
	})
}
