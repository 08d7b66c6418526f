package compat

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/githubtest"
	"github.com/prow-lookout/lookout/internal/testing/jiratest"
	"github.com/prow-lookout/lookout/internal/testing/slacktest"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
	"github.com/prow-lookout/lookout/report"
)

var release = flag.String("write", "", "write the fixtures of this `release`, beside its lookout.yaml")

func TestWrite(t *testing.T) {
	if *release == "" {
		t.Skip("it takes -write RELEASE")
	}
	dir := filepath.Join("testdata", *release)
	cfg, err := config.Load(filepath.Join(dir, "lookout.yaml"))
	must(t, err)
	set, defaults := settings(t, cfg), settings(t, config.Default())
	for _, line := range set {
		if slices.Contains(defaults, line) {
			t.Errorf("lookout.yaml leaves a default: %s", line)
		}
	}

	path := storetest.SQLite(t)
	w := newWorld(t, storetest.Open(t, path))
	w.runBot(t)
	w.giveFeedback(t)
	tables, err := w.db.Tables(t.Context())
	must(t, err)
	for _, table := range tables {
		if rows(t, w.db.Reader, table) == 0 {
			t.Errorf("nothing fills the table %s", table)
		}
	}
	if t.Failed() {
		return
	}

	must(t, store.Backup(t.Context(), path, path+".backup"))
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(read(t, path+".backup"))
	must(t, errors.Join(err, packer.Close()))
	for name, content := range map[string]string{"lookout.db.gz": packed.String(), "migrations.txt": migrations(t),
		"settings.txt": strings.Join(set, "")} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
}

// runBot has the bot post on every surface, and stops it while it reads a run.
func (w *world) runBot(t *testing.T) {
	w.cfg.Prow.Jobs, w.cfg.Prow.Routes = []string{"-demo-"}, []config.Route{{Jobs: periodic, Channel: channel}}
	w.cfg.Jira.Projects, w.cfg.Jira.Comment = []string{jiratest.Project}, true
	w.cfg.GitHub.Comment = []string{githubtest.Repository}

	link := w.gcs.PutRun(periodic, failedRun, failed())
	presubmit := failed()
	presubmit["started.json"] = `{"pull":"1","repos":{"example/widget":"main:aaa,1:bbb"}}`
	w.gcs.PutRun("pull-demo-e2e", "103", presubmit)
	w.github.SetPull(1, "bbb", "open")
	issue := w.jira.Add(jiratest.Issue{Summary: "The upgrade is red", Description: failure,
		Created: time.Now().Add(time.Hour)})
	defer w.gcs.Hold(pendingRun + "/build-log.txt")()

	stop := w.serve(t)
	defer stop()
	w.slack.Await("a post on each surface", func() bool {
		return w.slack.Connections() > 0 && len(w.slack.Posts()) > 0 && len(w.jira.Comments(issue.Key)) > 0 &&
			len(w.github.Comments(1)) > 0
	})
	question := w.slack.Say(slacktest.Message{Channel: channel, User: person,
		Text: "<@" + slacktest.BotUser + "> <" + link + ">"})
	w.slack.Await("an answer", func() bool {
		return slices.ContainsFunc(w.slack.Replies(question), func(m slacktest.Message) bool {
			return strings.Contains(m.Shown(), "didn't show up")
		})
	})
}

type merged struct{}

func (merged) PullState(context.Context, string) (string, error) { return "merged", nil }

// giveFeedback fills the tables that commands and buttons do.
func (w *world) giveFeedback(t *testing.T) {
	ctx, filed := t.Context(), time.Date(2025, 3, 4, 9, 0, 0, 0, time.UTC)
	known := []*tracker.Bug{
		{ID: "DEMO-3", Title: "A rollout stalls", Body: failure, Created: filed,
			Fixes: []report.Fix{{URL: "https://github.com/example/widget/pull/2"}}},
		{ID: "DEMO-7", Title: "The registry blocks drains", Created: filed},
		{ID: "DEMO-9", Title: "etcd loses its leader", Created: filed},
		{ID: "DEMO-14", Title: "Console shows the wrong update channel", Created: filed},
	}
	_, err := w.bugs.Import(ctx, slices.Values(known), nil)
	must(t, err)
	known[3].Status = "Closed" // which leaves a tombstone
	_, err = w.bugs.Import(ctx, slices.Values(known), nil)
	must(t, err)

	_, err = w.history.KeepPaste(ctx, history.Paste{Report: new(report.Report), Expires: time.Now().Add(history.Day)}, nil)
	must(t, err)

	p := pipeline.New(pipeline.Deps{Config: w.cfg, Signatures: w.library, History: w.history})
	examples, _ := filepath.Glob("../../examples/logs/*/*") // the pattern is valid
	example, err := ref.ParseRun(w.gcs.PutRun("periodic-demo-drain", "105", gcstest.Load(t, examples[0])))
	must(t, err)
	_, err = p.Run(ctx, example, pipeline.Options{})
	must(t, err)

	r, err := w.history.Report(ctx, periodic, failedRun, nil)
	must(t, err)
	w.bugs.Pulls = merged{}
	must(t, w.bugs.Confirm(ctx, *r.Top(), "DEMO-3", person))
	must(t, w.bugs.Annotate(ctx, r, bugs.Subject{}, nil))
	must(t, w.history.Vote(ctx,
		history.Vote{AnswerID: history.RunAnswerID(periodic, failedRun), Voter: person, Cause: *r.Top(), Right: true}))
	must(t, w.history.Mute(ctx, *r.Top(), history.Mute{By: person, Until: mutedUntil}))
	must(t, w.history.Keep(ctx, &report.Report{Verdict: report.Failed, Run: &report.Run{
		Job: "aggregated-demo-upgrade", BuildID: "104", Result: r.Run.Result, Finished: r.Run.Finished,
		Children: []string{r.Run.URL},
	}}))
}
