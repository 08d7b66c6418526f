package web

import (
	"context"
	"net/http"

	"github.com/prow-lookout/lookout/internal/output/page"
	"github.com/prow-lookout/lookout/internal/record/digest"
	"github.com/prow-lookout/lookout/internal/record/history"
)

// allJobs is the pattern that every job matches.
const allJobs = "."

func filterOf(r *http.Request) page.Filter {
	return page.Filter{Jobs: r.FormValue("jobs"), From: r.FormValue("from"), To: r.FormValue("to")}
}

func digestQuery(r *http.Request) (digest.Query, error) {
	f := filterOf(r)
	q, err := digest.ParseQuery(f.Jobs, f.From, f.To)
	if err == nil {
		q.Batch, err = digest.ParseBatch(r.FormValue("batch"))
	}
	if err != nil {
		return q, refuse(http.StatusBadRequest, "%v", err)
	}
	return q, nil
}

// digestJSON answers for exactly the period that is asked for, even if it has no runs.
func (s *site) digestJSON(w http.ResponseWriter, r *http.Request) {
	q, err := digestQuery(r)
	var d *digest.Digest
	if err == nil {
		d, err = s.digests.Make(r.Context(), q, public())
	}
	if err != nil {
		s.fail(w, r, err)
		return
	}
	s.writeJSON(w, r, http.StatusOK, d)
}

func (s *site) digestPage(w http.ResponseWriter, r *http.Request) {
	q, err := digestQuery(r)
	if err != nil {
		s.show(w, r, http.StatusBadRequest, page.BadFilter(filterOf(r), err.Error()))
		return
	}
	d, err := s.latestDigest(r.Context(), q)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	s.show(w, r, http.StatusOK, d.Page())
}

// latestDigest returns the digest of a query. If that has no runs, the parts
// that the query leaves open are chosen so that it has some.
func (s *site) latestDigest(ctx context.Context, q digest.Query) (page.Digest, error) {
	asked, err := s.digestWithHints(ctx, q)
	if err != nil || !q.From.IsZero() || !q.To.IsZero() {
		return asked, err
	}
	var instead string
	switch {
	case !asked.LastDay.IsZero():
		q.From = asked.LastDay
		instead = "No run of these jobs passed or failed in the last 24 hours. This is the last day with runs."
	case q.Jobs == "" && !asked.LastDayOfAll.IsZero():
		q.Jobs, q.From = allJobs, asked.LastDayOfAll
		instead = "No run of an upgrade job is recorded. This is the last day with runs of any job."
	default:
		return asked, nil
	}
	q.To = q.From.Add(history.Day)
	d, err := s.digests.Make(ctx, q, public())
	return page.Digest{Digest: d, Instead: instead}, err
}

// digestWithHints returns the digest of a query and, if it is empty, the last days with runs.
func (s *site) digestWithHints(ctx context.Context, q digest.Query) (d page.Digest, err error) {
	d.Digest, err = s.digests.Make(ctx, q, public())
	if err != nil || d.Runs() > 0 || len(d.Groups) > 0 {
		return d, err
	}
	d.LastDay, err = s.digests.LastDay(ctx, q, public())
	if err == nil && d.LastDay.IsZero() {
		d.LastDayOfAll, err = s.digests.LastDay(ctx, digest.Query{Jobs: allJobs}, public())
	}
	return d, err
}
