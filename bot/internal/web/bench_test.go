package web

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/prow-lookout/lookout/internal/output/page"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/digest"
	"github.com/prow-lookout/lookout/internal/record/seen"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
	"github.com/prow-lookout/lookout/report"
)

// BenchmarkMillion times what reads the history, with a million runs in it.
// Filling it takes a few minutes for each database.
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
	benchmarkSeen(b, s)
	b.Run("record", func(b *testing.B) {
		failing, printing := s.Failing(report.Cluster, largest.Top().Title), historytest.Printing()
		for b.Loop() {
			s.Add(s.Pass("4.21", "4.22", "aws-ovn", 0, failing, printing))
		}
	})
}

// benchmarkSeen times searches of all runs through the API, and measures the size of their index.
func benchmarkSeen(b *testing.B, s *testSite) {
	for _, c := range []struct {
		name, text  string
		least, most int
	}{
		{"nothing", "the flange was rejected", 0, 0},
		{"common", historytest.CommonText, 250_000, 350_000},
		{"common-word", "error", 250_000, 350_000},
		{"common-with-numbers", historytest.CommonAddress, 100_000, 250_000},
		{"test", historytest.TestName(100), 100, 10_000},
		{"id", "abc123", 1, 100},
	} {
		b.Run("seen-"+c.name, func(b *testing.B) {
			var found seen.Result
			for b.Loop() {
				w := s.get(apiPrefix + "/seen?q=" + url.QueryEscape(c.text))
				if err := json.Unmarshal(w.Body.Bytes(), &found); err != nil || w.Code != http.StatusOK {
					b.Fatalf("status %d, %v", w.Code, err)
				}
			}
			if found.Count < c.least || found.Count > c.most {
				b.Errorf("%d runs were found", found.Count)
			}
			b.ReportMetric(float64(found.Count), "runs")
		})
	}
	b.Run("seen-index", func(b *testing.B) {
		const tables = `('history_templates', 'history_template_pages', 'history_text_blocks', 'history_tests')`
		query := `SELECT SUM(pgsize) FROM dbstat WHERE name IN (SELECT name FROM sqlite_schema WHERE tbl_name IN ` + tables + `)`
		if s.DB.Postgres {
			query = `SELECT SUM(pg_total_relation_size(oid)) FROM pg_class WHERE relname IN ` + tables
		}
		var bytes float64
		if err := s.DB.Reader.QueryRowContext(b.Context(), query).Scan(&bytes); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(bytes/1e6, "MB")
	})
}
