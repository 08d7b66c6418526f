package web

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/prow-lookout/lookout/internal/output/page"
	"github.com/prow-lookout/lookout/internal/record/seen"
)

// seen answers a search as a page. The page keeps its form, whatever was wrong with the query.
func (s *site) seen(w http.ResponseWriter, r *http.Request) {
	form := page.SeenForm{Text: r.FormValue("q"), Jobs: r.FormValue("jobs"), Since: r.FormValue("since")}
	if form.Text == "" {
		s.show(w, r, http.StatusOK, page.Seen(form, nil))
		return
	}
	result, err := s.search(r)
	status := http.StatusOK
	if err != nil {
		why := s.explain(r, err)
		status, form.Problem = why.status, why.text
	}
	s.show(w, r, status, page.Seen(form, result))
}

func (s *site) seenJSON(w http.ResponseWriter, r *http.Request) {
	result, err := s.search(r)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	s.writeJSON(w, r, http.StatusOK, result)
}

func (s *site) search(r *http.Request) (*seen.Result, error) {
	query, err := seen.ParseQuery(r.FormValue("q"), r.FormValue("jobs"), r.FormValue("since"), s.History.Now())
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "Lookout cannot look for that: %v.", err)
	}
	query.Offset, err = strconv.Atoi(cmp.Or(r.FormValue("offset"), "0"))
	if err != nil || query.Offset < 0 {
		return nil, refuse(http.StatusBadRequest, "offset must be the number of runs to skip.")
	}
	if !wantsJSON(r) {
		query.Limit = page.SeenRuns
	}
	return seen.Find(r.Context(), s.History, s.Bugs, query, public())
}
