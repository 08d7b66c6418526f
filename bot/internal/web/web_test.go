package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prow-lookout/lookout"
	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/output/page"
	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
	"github.com/prow-lookout/lookout/report"
)

type testSite struct {
	*historytest.Fixture
	deps    Deps
	handler http.Handler
}

// newTestSite returns a site that reads buckets only if cfg is given, which must then name a double.
func newTestSite(t testing.TB, db *store.DB, cfg *config.Config) *testSite {
	offline := cfg == nil
	if offline {
		cfg = config.Default()
	}
	f := historytest.New(t, db)
	l, err := lookout.New(pipeline.Deps{Config: cfg, Signatures: f.Library, DB: db, Offline: offline})
	if err != nil {
		t.Fatal(err)
	}
	l.Pipeline().History.Now = f.Now
	deps := Deps{Config: cfg, Signatures: f.Library, History: f.History, Bugs: l.Pipeline().Bugs, Lookout: l}
	return &testSite{f, deps, New(deps)}
}

func sqlite(t testing.TB) *store.DB { return storetest.Open(t, storetest.SQLite(t)) }

// do makes a request to localhost. headers are names and values in turn.
func (s *testSite) do(method, path, body string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, "http://localhost:8081"+path, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	if host := r.Header.Get("Host"); host != "" {
		r.Host = host
	}
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, r)
	return w
}

func (s *testSite) get(path string) *httptest.ResponseRecorder { return s.do(http.MethodGet, path, "") }

// paste submits the form, and follows it to the answer's page if there is one.
func (s *testSite) paste(input string) *httptest.ResponseRecorder {
	w := s.do(http.MethodPost, "/triage", form(input))
	if w.Code == http.StatusSeeOther {
		return s.get("/" + w.Header().Get("Location"))
	}
	return w
}

// file adds a bug to the index, and confirms that it is that of a cause.
func (s *testSite) file(t testing.TB, cause report.Cause, id, title string) {
	t.Helper()
	bug := &tracker.Bug{ID: id, URL: "https://jira.example.com/browse/" + id, Title: title, Status: "New", Created: s.Time}
	_, err := s.deps.Bugs.Import(t.Context(), slices.Values([]*tracker.Bug{bug}), func(bugs.Tally) {})
	if err = errors.Join(err, s.deps.Bugs.Confirm(t.Context(), cause, id, "U1")); err != nil {
		t.Fatal(err)
	}
}

func form(input string) string { return url.Values{"input": {input}}.Encode() }

func runPath(r *report.Report) string { return "/" + page.RunPath(r.Run.Job, r.Run.BuildID) }

func expect(t *testing.T, w *httptest.ResponseRecorder, status int, texts ...string) {
	t.Helper()
	if w.Code != status {
		body := w.Body.String()
		t.Errorf("status %d, want %d: %.300s", w.Code, status, body[max(strings.Index(body, "<main"), 0):])
	}
	for _, text := range texts {
		if !strings.Contains(w.Body.String(), text) {
			t.Errorf("the answer lacks %q", text)
		}
	}
}

func TestEveryPageHasItsJSON(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		s := newTestSite(t, db, nil)
		s.Week()
		run := s.Add(s.Pass("4.22", "5.0", "vsphere-ovn", time.Hour, s.Failing(report.Upgrade, historytest.Drain),
			func(r *report.Report) { r.Causes[0].Signature = s.Library.Catalogue().All()[0].ID }))
		for _, c := range []struct{ path, html, json string }{
			{"/digest", "only on vSphere", `"concentration":"only on vSphere"`},
			{"/digest?from=2020-01-01&to=2020-01-01", "No data", `"groups":[]`},
			{runPath(run), "9 runs of 2 jobs", `"runs":9,"jobs":2`},
			{"/groups/" + s.GroupOf(run), "13 Jul: 9 runs", `{"day":"2026-07-13T00:00:00Z","runs":9}`},
			{"/groups/" + s.GroupOf(run) + "/runs", "13 Jul 23:00", `"page":1,"total":9`},
			{"/" + page.JobPath(run.Run.Job), "44 of 49 recorded runs", `"passed":44,"failed":5`},
			{"/signatures", `data-label="Failed">1<`, `"failed":1,"passed":0`},
			{"/signatures/" + run.Causes[0].Signature, "error: " + historytest.Drain, `"hit":{"file":"build-log.txt"`},
			{"/digest?from=2026-07-13&to=9999-12-31", "31 Dec 9999", `"to":"9999-12-31T23:59:59Z"`},
			{"/digest?from=9999-12-31", "No data", `"groups":[]`},
		} {
			html, data := s.get(c.path), s.get(apiPrefix+c.path)
			expect(t, html, http.StatusOK, c.html)
			expect(t, data, http.StatusOK, c.json)
			if !json.Valid(data.Body.Bytes()) || data.Header().Get("Content-Type") != "application/json" {
				t.Errorf("%s is not JSON", apiPrefix+c.path)
			}
			if policy := html.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none';") ||
				strings.Contains(policy, "unsafe") || !strings.Contains(policy, "frame-ancestors 'none'") {
				t.Errorf("%s has the policy %q", c.path, policy)
			}
		}
		expect(t, s.get("/digest?jobs=%28"), http.StatusBadRequest, "missing closing )")
		expect(t, s.get(apiPrefix+"/digest?from=yesterday"), http.StatusBadRequest, `{"error":"from: `)
		expect(t, s.get("/groups/%00%ff"), http.StatusNotFound)
		expect(t, s.get(apiPrefix+"/runs/job/1"), http.StatusNotFound, `"error"`)
		expect(t, s.get("/jobs/%00%ff"), http.StatusNotFound, "lookout backfill")
		expect(t, s.get("/signatures/%25"), http.StatusNotFound)
		expect(t, s.get("/signatures/"+run.Causes[0].Signature+"?only=some"), http.StatusBadRequest, "neither passed")
		expect(t, s.get("/"+page.JobPath(run.Run.Job)+"?page=0"), http.StatusBadRequest, "not a number from 1 up")
		expect(t, s.get("/"+page.JobPath(run.Run.Job)+"?page=2"), http.StatusNotFound, "ends on page 1")
		expect(t, s.get("/nowhere"), http.StatusNotFound)
	})
}

func TestNothingRestrictedIsShown(t *testing.T) {
	s := newTestSite(t, sqlite(t), nil)
	id := s.Library.Catalogue().All()[0].ID
	secret := func(r *report.Report) { r.Causes[0].Title, r.Causes[0].Signature = "embargoed title", id }
	hidden := s.Failing(report.Cluster, "embargoed operator cannot load its hidden operand")
	alone := s.Add(s.Pass("4.22", "5.0", "embargoed", 3*time.Hour, hidden, secret, historytest.Restricted))
	failing := s.Failing(report.Upgrade, historytest.Drain)
	s.Add(s.Pass("4.22", "5.0", "embargoed", time.Hour, failing, secret, historytest.Restricted))
	open := s.Add(s.Pass("4.22", "5.0", "aws-ovn", 2*time.Hour, failing))
	vote := history.Vote{AnswerID: "a", Voter: "U1", Cause: alone.Causes[0], Restriction: alone.Restriction}
	if err := s.Vote(t.Context(), vote); err != nil {
		t.Fatal(err)
	}
	for _, prefix := range []string{"", apiPrefix} {
		expect(t, s.get(prefix+runPath(alone)), http.StatusNotFound)
		expect(t, s.get(prefix+"/groups/"+s.GroupOf(alone)), http.StatusNotFound)
		expect(t, s.get(prefix+"/groups/"+s.GroupOf(alone)+"/runs"), http.StatusNotFound)
		expect(t, s.get(prefix+"/"+page.JobPath(alone.Run.Job)), http.StatusNotFound)
		group := "/groups/" + s.GroupOf(open)
		for _, path := range []string{"/digest", runPath(open), group, group + "/runs", "/signatures", "/signatures/" + id} {
			if w := s.get(prefix + path); w.Code != http.StatusOK || strings.Contains(w.Body.String(), "embargoed") {
				t.Errorf("%s: status %d, or it shows a restricted run", prefix+path, w.Code)
			}
		}
	}
	expect(t, s.get(apiPrefix+runPath(open)), http.StatusOK, `"runs":1,"jobs":1`)
	counts := s.get(apiPrefix + "/signatures").Body.String()
	if strings.Contains(counts, `"failed":2`) || strings.Contains(counts, `"wrong":1`) {
		t.Error("the signatures count restricted runs or votes")
	}
}

func TestOtherSitesAreRefused(t *testing.T) {
	cfg := gcstest.New(t).Config()
	cfg.Web.PublicURL = "https://lookout.example.com/ci/"
	s := newTestSite(t, sqlite(t), cfg)
	for _, c := range []struct {
		status  int
		headers []string
	}{
		{http.StatusOK, nil},
		{http.StatusOK, []string{"Sec-Fetch-Site", "same-origin"}},
		{http.StatusOK, []string{"Origin", "https://lookout.example.com"}},
		{http.StatusOK, []string{"Host", "lookout.example.com"}},
		{http.StatusOK, []string{"Host", "[::1]:8081"}},
		{http.StatusForbidden, []string{"Sec-Fetch-Site", "cross-site"}},
		{http.StatusForbidden, []string{"Sec-Fetch-Site", "same-site"}},
		{http.StatusForbidden, []string{"Origin", "https://other.example.com"}},
		{http.StatusMisdirectedRequest, []string{"Host", "other.example.com:8081", "Sec-Fetch-Site", "same-origin"}},
	} {
		for _, path := range []string{"/triage", apiPrefix + "/triage"} {
			want := c.status
			if want == http.StatusOK && path == "/triage" {
				want = http.StatusSeeOther // to the answer's page
			}
			if w := s.do(http.MethodPost, path, form("error: it broke"), c.headers...); w.Code != want {
				t.Errorf("%s with %q: status %d, want %d", path, c.headers, w.Code, want)
			}
		}
	}
}

func TestPaste(t *testing.T) {
	gcs := gcstest.New(t)
	cfg := gcs.Config()
	cfg.GCS.PrivateBuckets = []string{"private"}
	s := newTestSite(t, sqlite(t), cfg)
	post := func(input string) *httptest.ResponseRecorder { return s.do(http.MethodPost, "/triage", form(input)) }

	files := gcstest.Finished("FAILURE", s.Time, "error: the frobnicator could not parse its settings\n")
	link := gcs.PutRun("periodic-e2e", "42", files)
	if w := post(link + "\r\n"); w.Code != http.StatusSeeOther || w.Header().Get("Location") != "runs/periodic-e2e/42" {
		t.Errorf("a run's link gave %d to %q", w.Code, w.Header().Get("Location"))
	}
	expect(t, s.get("/runs/periodic-e2e/42"), http.StatusOK, "frobnicator")
	expect(t, s.do(http.MethodPost, apiPrefix+"/triage", link), http.StatusOK, `"build_id":"42"`)
	expect(t, s.paste("starting\r\nerror: the frobnicator could not parse its settings\r\n"),
		http.StatusOK, "frobnicator", "the paste:2")

	gcs.Put("private", "logs/secret/1", files)
	expect(t, post("gs://private/logs/secret/1"), http.StatusForbidden, "restricted")
	expect(t, post(strings.Replace(link, "/42", "/43", 1)), http.StatusUnprocessableEntity, "<textarea", "/43")
	expect(t, post("  "), http.StatusBadRequest, "Paste a link")
	tooLarge := strings.Repeat("x", maxPaste+1)
	expect(t, s.do(http.MethodPost, apiPrefix+"/triage", tooLarge), http.StatusRequestEntityTooLarge)

	file := filepath.Join(t.TempDir(), "build-log.txt")
	if err := os.WriteFile(file, []byte("error: only the server may read this line\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, input := range []string{file, "file://" + file} {
		if strings.Contains(s.paste(input).Body.String(), "only the server") {
			t.Errorf("pasting %s opened it", input)
		}
	}
}

func TestPasteOfSeveralLinks(t *testing.T) {
	gcs := gcstest.New(t)
	cfg := gcs.Config()
	cfg.GCS.PrivateBuckets = []string{"private"}
	s := newTestSite(t, sqlite(t), cfg)
	failing := func(message string) gcstest.Files { return gcstest.Finished("FAILURE", s.Time, "error: "+message+"\n") }
	first := gcs.PutRun("periodic-e2e", "42", failing("the frobnicator could not parse its <b>settings</b>"))
	second := gcs.PutRun("periodic-other", "7", failing("the sprocket registry is locked"))
	gcs.Put("private", "logs/secret/1", failing("the embargoed widget cannot start"))
	text := "Red: " + first + "\nand also " + second + ".\ngs://private/logs/secret/1"

	w := s.paste(text)
	expect(t, w, http.StatusOK, "2 runs", "frobnicator", "sprocket", `href="./../runs/periodic-other/7"`, "restricted")
	for _, unwanted := range []string{"Other possible causes", "embargoed", "<b>"} {
		if strings.Contains(w.Body.String(), unwanted) {
			t.Errorf("the page shows %q", unwanted)
		}
	}
	expect(t, s.get("/runs/periodic-other/7"), http.StatusOK, "sprocket")
	expect(t, s.do(http.MethodPost, apiPrefix+"/triage", first+","+second),
		http.StatusOK, `"linked":[`, `"build_id":"42"`, `"build_id":"7"`)
	for _, input := range []string{first + ".", "https://lookout.example.com/runs/periodic-e2e/42"} {
		if w := s.do(http.MethodPost, "/triage", form(input)); w.Header().Get("Location") != "runs/periodic-e2e/42" {
			t.Errorf("%s gave %d to %q", input, w.Code, w.Header().Get("Location"))
		}
	}
}
