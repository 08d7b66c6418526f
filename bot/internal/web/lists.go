package web

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/prow-lookout/lookout/internal/output/page"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/signatures"
)

// askedPage returns the page of a list of total runs that a request asks for, still without its runs.
func askedPage(r *http.Request, total int) (page.RunList, error) {
	asked := cmp.Or(r.FormValue("page"), "1")
	number, err := strconv.Atoi(asked)
	list := page.RunList{Number: number, Total: total}
	switch {
	case err != nil || number < 1:
		return list, refuse(http.StatusBadRequest, "page: %q is not a number from 1 up", asked)
	case number > list.Pages():
		return list, refuse(http.StatusNotFound, "This list ends on page %d.", list.Pages())
	}
	return list, nil
}

func (s *site) job(r *http.Request) (_ *page.Job, err error) {
	j := &page.Job{Name: r.PathValue("job")}
	if j.Outcomes, err = s.History.JobOutcomes(r.Context(), j.Name, public()); err != nil {
		return nil, err
	}
	if j.Count() == 0 {
		return nil, refuse(http.StatusNotFound,
			"No public run of this job is recorded. Read its past runs with `lookout backfill`.")
	}
	if j.RunList, err = askedPage(r, j.Count()); err != nil {
		return nil, err
	}
	j.Runs, err = s.History.JobRuns(r.Context(), j.Name, j.Number, public())
	return j, err
}

func (s *site) groupRuns(r *http.Request) (*page.GroupRuns, error) {
	g, _, err := s.titledGroup(r)
	if err != nil {
		return nil, err
	}
	runs := &page.GroupRuns{Group: g.Seen.Group, Title: g.Title}
	if runs.RunList, err = askedPage(r, g.Runs); err != nil {
		return nil, err
	}
	runs.Runs, err = s.History.GroupRuns(r.Context(), runs.Group, runs.Number, public())
	return runs, err
}

type signatureList struct {
	Signatures []page.Signature `json:"signatures"`
}

func (l signatureList) page() page.Page { return page.Signatures(l.Signatures) }

func (s *site) signatures(r *http.Request) (signatureList, error) {
	var l signatureList
	usage, err := s.History.Usage(r.Context(), public())
	if err != nil {
		return l, err
	}
	for _, sig := range s.Signatures.Catalogue().All() {
		l.Signatures = append(l.Signatures, page.SignatureOf(sig, usage[sig.ID]))
	}
	// Signatures that need attention come first.
	urgency := func(s page.Signature) int {
		if s.Noisy || s.Doubted() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(l.Signatures, func(a, b page.Signature) int {
		return cmp.Or(urgency(a)-urgency(b), b.Failed-a.Failed)
	})
	return l, nil
}

func (s *site) signature(r *http.Request) (*page.SignatureHits, error) {
	id := r.PathValue("id")
	all, err := s.History.Usage(r.Context(), public())
	if err != nil {
		return nil, err
	}
	usage, isUsed := all[id]
	sig := s.Signatures.Catalogue().Get(id)
	isRetired := sig == nil
	if isRetired && !isUsed {
		return nil, refuse(http.StatusNotFound, "No signature has this id. They are listed under Signatures.")
	}
	if isRetired {
		sig = &signatures.Signature{ID: id, Title: id}
	}
	hits := &page.SignatureHits{Signature: page.SignatureOf(sig, usage), Patterns: sig.Match, Retired: isRetired}

	only := history.Outcome(r.FormValue("only"))
	total, isKnown := map[history.Outcome]int{
		history.PassedOrFailed: usage.Passed + usage.Failed,
		history.Passed:         usage.Passed,
		history.Failed:         usage.Failed,
	}[only]
	if !isKnown {
		return nil, refuse(http.StatusBadRequest, "only: %q is neither passed nor failed", only)
	}
	if hits.RunList, err = askedPage(r, total); err != nil {
		return nil, err
	}
	hits.Only = only
	hits.Runs, err = s.History.SignatureRuns(r.Context(), id, only, hits.Number, public())
	return hits, err
}
