package web

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
	"github.com/prow-lookout/lookout/report"
)

const (
	password  = "Xk29fjq" + "0Lmz7"
	bugReport = `Description of problem:
This first sentence is far from the error.

Steps to Reproduce:
1. Install a cluster.
2. Log in with password=` + password + `
3. Start the frobnicator, which prints:
error: the frobnicator could not parse its settings
It does so every time.

Expected results:
It starts, and this last sentence is far from the error.
`
)

// keptPath submits the form, and returns the path of the answer's page.
func (s *testSite) keptPath(t *testing.T, input string) string {
	t.Helper()
	w := s.do(http.MethodPost, "/triage", form(input))
	expect(t, w, http.StatusSeeOther)
	return "/" + w.Header().Get("Location")
}

// storedPastes returns the text of all kept answers, as the database has it.
func (s *testSite) storedPastes(t *testing.T) string {
	t.Helper()
	bodies, err := store.Column[[]byte](t.Context(), s.DB.Reader, `SELECT body FROM history_pastes`)
	check(t, err)
	var all strings.Builder
	for _, body := range bodies {
		text, err := s2.Decode(nil, body)
		check(t, err)
		all.Write(text)
	}
	return all.String()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestKeptAnswer(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		s := newTestSite(t, db, nil)
		path := s.keptPath(t, bugReport)
		if again := s.keptPath(t, bugReport); again == path || len(path) < len("/pastes/")+26 {
			t.Errorf("%s and %s could be guessed", path, again)
		}
		expect(t, s.get(path), http.StatusOK,
			"could not parse its settings", "3. Start the frobnicator", "It does so every time.", "expires on 13 Aug 2026")
		expect(t, s.get(apiPrefix+path), http.StatusOK, `"verdict":`, "password=[redacted]")
		if stored := s.storedPastes(t); strings.Contains(stored, password) || strings.Contains(stored, "far from") {
			t.Errorf("too much is stored: %s", stored)
		}
		expect(t, s.get("/pastes/%00%ff"), http.StatusNotFound)

		s.Time = s.Time.Add(pasteLifetime - time.Second)
		expect(t, s.get(path), http.StatusOK)
		s.Time = s.Time.Add(time.Second)
		expect(t, s.get(path), http.StatusNotFound, "may have expired")
		check(t, s.PrunePastes(t.Context()))
		if stored := s.storedPastes(t); stored != "" {
			t.Errorf("an expired answer is still stored: %s", stored)
		}
	})
}

func TestKeptAnswerFollowsWhatItShows(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		s := newTestSite(t, db, nil)
		var answer report.Report
		check(t, json.Unmarshal(s.do(http.MethodPost, apiPrefix+"/triage", bugReport).Body.Bytes(), &answer))
		s.file(t, answer.Causes[0], "DEMO-12", "An embargoed flaw")
		withBug := s.keptPath(t, bugReport)
		expect(t, s.get(withBug), http.StatusOK, "An embargoed flaw")

		restricted := &tracker.Bug{ID: "DEMO-12", Title: "An embargoed flaw", Restriction: "jira:Embargo"}
		_, err := s.deps.Bugs.Import(t.Context(), slices.Values([]*tracker.Bug{restricted}), nil)
		check(t, err)
		if w := s.get(withBug); w.Code != http.StatusOK || strings.Contains(w.Body.String(), "DEMO-12") {
			t.Errorf("status %d, or a bug that has become restricted is shown", w.Code)
		}
		ofBug, err := s.KeepPaste(t.Context(),
			history.Paste{Report: &report.Report{Input: "DEMO-12"}, Expires: s.Time.Add(time.Hour)}, nil)
		check(t, err)
		expect(t, s.get("/pastes/"+ofBug), http.StatusNotFound)

		run := s.Add(s.Pass("4.22", "5.0", "aws-ovn", time.Hour, s.Failing(report.Upgrade, historytest.Drain)))
		withRun := s.keptPath(t, "Why did "+run.Run.URL+" fail?")
		expect(t, s.get(withRun), http.StatusOK, historytest.Drain)
		historytest.Restricted(run)
		s.Add(run)
		expect(t, s.get(withRun), http.StatusNotFound)

		check(t, history.ForgetPastesAbout(t.Context(), db, string(outbox.Bug("DEMO-1"))))
		expect(t, s.get(withBug), http.StatusOK)
		check(t, history.ForgetPastesAbout(t.Context(), db, string(outbox.Bug("DEMO-12"))))
		expect(t, s.get(withBug), http.StatusNotFound)
	})
}

func TestKeptAnswerIsRedactedAgain(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		s := newTestSite(t, db, nil)
		unredacted := &report.Report{Causes: []report.Cause{{Title: "cannot log in with password=" + password}}}
		id, err := s.KeepPaste(t.Context(), history.Paste{Report: unredacted, Expires: s.Time.Add(time.Hour)}, nil)
		check(t, err)
		expect(t, s.get(apiPrefix+"/pastes/"+id), http.StatusOK, "password=[redacted]")
		check(t, s.Redact(t.Context()))
		if stored := s.storedPastes(t); !strings.Contains(stored, "password=[redacted]") {
			t.Errorf("the stored answer is %s", stored)
		}
	})
}

func TestTheLimitOfAPasteIsOnItsText(t *testing.T) {
	t.Parallel()
	s := newTestSite(t, sqlite(t), nil)
	// Encoded for a form, this is more than twice as long.
	line := "{\"a\": [\"/\"]}\r\n"
	expect(t, s.paste(strings.Repeat(line, 5<<20/len(line))+"error: the frobnicator is broken\r\n"),
		http.StatusOK, "the frobnicator is broken")
	expect(t, s.paste(strings.Repeat("more text ", maxPaste/10+1)+"the end"),
		http.StatusRequestEntityTooLarge, "over 8 MiB", "the end</textarea>")
}
