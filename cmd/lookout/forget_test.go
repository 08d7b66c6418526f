package main

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/bot"
	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/slacktest"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// TestForgetWhileServing has the bot answer on three runs, and then forgets the
// first, and the bug that the second's answer names.
func TestForgetWhileServing(t *testing.T) {
	const staticPod = `static pod lifecycle failure - static pod: "kube-apiserver" in namespace: "openshift-kube-apiserver" ` +
		`for revision: 9 on node: "master-1" didn't show up, waited: 4m45s`
	storetest.EachAddress(t, func(t *testing.T, address string) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		db, slack, gcs := storetest.Open(t, address), slacktest.New(t, "C1"), gcstest.New(t)
		slack.LiftRateLimits()
		cfg := gcs.Config()
		cfg.Server.Listen, cfg.Web.Listen, cfg.Slack.APIURL = "127.0.0.1:0", "", slack.APIURL()
		library, err := signatures.Open("")
		must(err)
		_, err = bugs.New(db, library, cfg).Import(t.Context(), slices.Values([]*tracker.Bug{
			{ID: "DEMO-1", Title: "Embargoed quokka", Body: staticPod, Created: time.Now().AddDate(0, -1, 0)},
		}), nil)
		must(err)

		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan error, 1)
		go func() {
			stopped <- bot.Serve(ctx, bot.Options{
				Config: cfg, DB: db, Signatures: library, Logger: slog.New(slog.DiscardHandler),
				Slack: bot.SlackSecrets{BotToken: slacktest.BotToken, AppToken: slacktest.AppToken},
			})
		}()
		defer func() { stop(); must(<-stopped) }()
		slack.Await("the bot", func() bool { return slack.Connections() > 0 })

		shown := func(word string) bool {
			return slices.ContainsFunc(slack.Posts(), func(m slacktest.Message) bool {
				return strings.Contains(m.Shown(), word)
			})
		}
		var links []string
		for i, log := range []string{"error: failed to feed the wombat", staticPod, "panic: no room for another numbat"} {
			links = append(links,
				gcs.PutRun(fmt.Sprint("periodic-", i), "100", gcstest.Finished("FAILURE", time.Now(), log+"\n")))
			slack.Say(slacktest.Message{Channel: "C1", User: "U1", Text: "<@" + slacktest.BotUser + "> <" + links[i] + ">"})
		}
		slack.Await("three answers", func() bool { return shown("wombat") && shown("DEMO-1") && shown("numbat") })

		runs := history.New(db, library)
		keep := func(subjects ...string) string {
			id, err := runs.KeepPaste(ctx,
				history.Paste{Report: new(report.Report), Expires: time.Now().Add(time.Hour)}, subjects)
			must(err)
			return id
		}
		named, ofRun, ofBug, other := keep(), keep("run:periodic-0/100"), keep("bug:demo-1"), keep("bug:demo-12")

		a := new(app)
		defer a.close()
		root, out := rootCommand(a), new(strings.Builder)
		root.SetOut(out)
		root.SetErr(out)
		root.SetArgs([]string{"forget", "--db", address, links[0], "demo-1", "https://lookout.example.com/pastes/" + named})
		must(root.ExecuteContext(t.Context()))
		for _, want := range []string{"Forgot run periodic-0/100. The bot deletes 1 post",
			"Forgot bug DEMO-1. The bot deletes 1 post"} {
			if !strings.Contains(out.String(), want) {
				t.Errorf("no %q in:\n%s", want, out)
			}
		}

		for id, want := range map[string]bool{named: false, ofRun: false, ofBug: false, other: true} {
			if _, err := runs.Paste(ctx, id); (err == nil) != want {
				t.Errorf("reading the answer to a paste gives %v; it should be kept: %t", err, want)
			}
		}

		slack.Await("two posts to go", func() bool { return !shown("wombat") && !shown("DEMO-1") })
		if !shown("numbat") {
			t.Error("the post on another run is gone")
		}
		for word, want := range map[string]bool{"wombat": false, "quokka": false, "numbat": true} {
			if got := databaseHolds(t, db, address, word); got != want {
				t.Errorf("%q is in the database: %t, want %t", word, got, want)
			}
		}
	})
}

// databaseHolds searches the bytes of SQLite's files, or PostgreSQL's rows.
func databaseHolds(t *testing.T, db *store.DB, address, word string) bool {
	if !db.Postgres {
		files, _ := filepath.Glob(address + "*") // the pattern is valid
		return slices.ContainsFunc(files, func(file string) bool {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			return bytes.Contains(data, []byte(word))
		})
	}
	tables, err := db.Tables(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return slices.ContainsFunc(tables, func(table string) (found bool) {
		query := `SELECT EXISTS (SELECT 1 FROM ` + table + ` t WHERE strpos(t::text, $1) > 0)`
		if err := db.Reader.QueryRowContext(t.Context(), query, word).Scan(&found); err != nil {
			t.Fatal(err)
		}
		return found
	})
}
