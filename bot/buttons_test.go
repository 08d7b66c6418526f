package bot_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/testing/slacktest"
)

// form presses a button and returns the form that it opens. A trigger lasts
// three seconds, so on a stalled machine it presses again, as a person would.
func (w *world) form(m slacktest.Message, label string) slacktest.View {
	w.t.Helper()
	before := len(w.slack.Views())
	presses := 0
	w.slack.Await("a press of "+label+" to be acknowledged", func() bool {
		presses++
		_, err := w.slack.Deliver(w.slack.Press(m, person, label))
		return err == nil
	})
	opened := w.slack.Views()[before:]
	if len(opened) == 0 || len(opened) > presses {
		w.t.Fatalf("%d presses of %q opened %d forms", presses, label, len(opened))
	}
	return opened[len(opened)-1]
}

func TestVotes(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.start()
		question := w.ask(w.run("FAILURE", staticPod))
		answer := w.reply(question)
		for _, vote := range [][2]string{{person, "Wrong"}, {person, "Right"}, {"U0BOB", "Right"}, {"U0CAT", "Wrong"}} {
			w.slack.Send(w.slack.Press(answer, vote[0], vote[1]))
			w.reply(question) // a vote posts nothing
		}
		h := history.New(w.db, w.opts.Signatures)
		r, err := h.Report(t.Context(), job, "1001", nil)
		w.must(err)
		if right, wrong, err := h.Votes(t.Context(), r.Top().Fingerprint, nil); right != 2 || wrong != 1 || err != nil {
			t.Errorf("%d right and %d wrong, %v; want 2 and 1", right, wrong, err)
		}
		contains(t, shown(w.slack.Ephemerals()), "counted as right", "counted as wrong")
	})
}

func TestLinksAreLearntAndUndone(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.knowBugs()
		w.start()
		next := func() string { return w.reply(w.ask(w.run("FAILURE", staticPod))).Shown() }
		question := w.ask(w.run("FAILURE", staticPod))
		form := w.form(w.reply(question, "DEMO-12"), "It is this bug…")
		invalid := w.slack.Submit(form, person, map[string][]string{"It is this bug": {"the etcd one"}})
		contains(t, string(w.slack.Send(invalid)), `"response_action":"errors"`)
		w.reply(question)

		answers := map[string][]string{"It is this bug": {" demo-7 "}, "It is not": {"DEMO-12"}}
		w.slack.Send(w.slack.Submit(form, person, answers))
		note := w.replies(question, 2)[1]
		contains(t, note.Shown(), "this cause is", "DEMO-7", "no longer show DEMO-12", "By <@"+person+">")
		learnt := next()
		contains(t, learnt, "DEMO-7")
		lacks(t, learnt, "DEMO-12")

		w.slack.Send(w.slack.Press(note, "U0BOB", "Undo"))
		undone := w.replies(question, 2)[1].Shown()
		contains(t, undone, "Undone", "By <@U0BOB>")
		lacks(t, undone, "[Undo]")
		unlearnt := next()
		contains(t, unlearnt, "DEMO-12")
		lacks(t, unlearnt, "DEMO-7")
	})
}

func TestAMutedCauseIsAnsweredOnlyWhenAsked(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.start()
		first := w.notify(w.run("FAILURE", staticPod))
		form := w.form(w.reply(first), "Known, mute until…")
		until := func(days int) map[string][]string {
			return map[string][]string{"Mute until": {time.Now().UTC().AddDate(0, 0, days).Format(time.DateOnly)}}
		}
		contains(t, string(w.slack.Send(w.slack.Submit(form, person, until(-1)))), "within the next year")
		w.slack.Send(w.slack.Submit(form, person, until(3)))
		note := w.replies(first, 2)[1]
		contains(t, note.Shown(), "Muted until", staticPodCause)

		w.replies(w.notify(w.run("FAILURE", staticPod)), 0)
		w.reply(w.notify(w.run("FAILURE", novel)))
		w.reply(w.ask(w.run("FAILURE", staticPod)), staticPodCause)

		w.slack.Send(w.slack.Press(note, person, "Undo"))
		contains(t, w.replies(first, 2)[1].Shown(), "No longer muted")
		w.reply(w.notify(w.run("FAILURE", staticPod)), staticPodCause)
	})
}

func TestFileABugOnlyFillsInTheForm(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		jira := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodGet {
				t.Errorf("%s %s", r.Method, r.URL)
			}
			if r.URL.Path != "/rest/api/2/project/DEMO" {
				http.NotFound(rw, r)
				return
			}
			fmt.Fprint(rw, `{"id": "100", "key": "DEMO", "issueTypes": [{"id": "3", "name": "Task"}, {"id": "1", "name": "Bug"}],
				"components": [{"id": "20", "name": "Etcd"}, {"id": "21", "name": "Node / Kubelet"}]}`)
		}))
		defer jira.Close()
		w.opts.Config.Jira.URL, w.opts.Config.Jira.Projects = jira.URL, []string{"DEMO"}
		w.start()
		question := w.ask(w.run("FAILURE", staticPod))
		w.slack.Send(w.slack.Press(w.reply(question), person, "File a bug"))
		w.reply(question)

		form := w.bugForm()
		contains(t, form.String(), jira.URL+"/secure/CreateIssueDetails!init.jspa?")
		contains(t, form.RawQuery, "pid=100", "issuetype=1", "components=21")
		contains(t, form.Query().Get("summary"), staticPodCause)
		contains(t, form.Query().Get("description"), "didn't show up", "/logs/"+job+"/1001")
	})
}
