package compat

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/prow-lookout/lookout/bot"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
	"github.com/prow-lookout/lookout/report"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return data
}

func eachRelease(t *testing.T, test func(t *testing.T, dir string)) {
	releases, err := os.ReadDir("testdata")
	must(t, err)
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) { test(t, filepath.Join("testdata", release.Name())) })
	}
}

// migrations returns a line for each migration, in order, with its hash.
func migrations(t *testing.T) (list string) {
	paths, err := filepath.Glob("../base/store/migrations/*.sql")
	must(t, err)
	for _, path := range paths {
		list += fmt.Sprintf("%x  %s\n", sha256.Sum256(read(t, path)), filepath.Base(path))
	}
	return list
}

func TestReleasedMigrationsAreUnchanged(t *testing.T) {
	eachRelease(t, func(t *testing.T, dir string) {
		if released, now := string(read(t, dir, "migrations.txt")), migrations(t); !strings.HasPrefix(now, released) {
			t.Errorf("databases have had these migrations, so add another instead. Released:\n%sNow:\n%s", released, now)
		}
	})
}

// settings returns a line for each value in a configuration.
func settings(t *testing.T, cfg *config.Config) (lines []string) {
	var root yaml.Node
	must(t, root.Encode(cfg))
	var walk func(key string, n *yaml.Node)
	walk = func(key string, n *yaml.Node) {
		if len(n.Content) == 0 {
			lines = append(lines, key[1:]+" = "+n.Value+"\n")
		}
		for i, child := range n.Content {
			if n.Kind == yaml.SequenceNode {
				walk(fmt.Sprintf("%s[%d]", key, i), child)
			} else if i%2 == 1 {
				walk(key+"."+n.Content[i-1].Value, child)
			}
		}
	}
	walk("", &root)
	return lines
}

func TestTheManualStatesTheSchema(t *testing.T) {
	manual, err := os.ReadFile("../../docs/compatibility.md")
	must(t, err)
	want := fmt.Sprintf("The database schema is version %d,", store.SchemaVersion())
	if !strings.Contains(string(manual), want) {
		t.Errorf("docs/compatibility.md should say %q", want)
	}
}

func TestConfigurationsMeanWhatTheyMeant(t *testing.T) {
	eachRelease(t, func(t *testing.T, dir string) {
		cfg, err := config.Load(filepath.Join(dir, "lookout.yaml"))
		must(t, err)
		now := settings(t, cfg)
		for line := range strings.Lines(string(read(t, dir, "settings.txt"))) {
			if !slices.Contains(now, line) {
				t.Errorf("no longer so: %s", line)
			}
		}
	})
}

// unpack returns the path of a copy of a release's database.
func unpack(t *testing.T, dir string) string {
	r, err := gzip.NewReader(bytes.NewReader(read(t, dir, "lookout.db.gz")))
	must(t, err)
	data, err := io.ReadAll(r)
	must(t, err)
	path := storetest.SQLite(t)
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

func rows(t *testing.T, db *sql.DB, table string) (n int) {
	must(t, db.QueryRowContext(t.Context(), `SELECT COUNT(*) FROM `+table).Scan(&n))
	return n
}

// TestDatabasesOpenWhole opens each as it is, and as db copy leaves it in PostgreSQL.
func TestDatabasesOpenWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, dir string) {
		t.Run("sqlite", func(t *testing.T) { checkWhole(t, dir, storetest.Open(t, unpack(t, dir))) })
		t.Run("postgres", func(t *testing.T) {
			address := storetest.Postgres(t)
			_, err := store.Copy(t.Context(), unpack(t, dir), address)
			must(t, err)
			checkWhole(t, dir, storetest.Open(t, address))
		})
	})
}

func checkWhole(t *testing.T, dir string, db *store.DB) {
	ctx := t.Context()
	unmigrated, err := sql.Open("sqlite", unpack(t, dir))
	must(t, err)
	defer unmigrated.Close()
	tables, err := (&store.DB{Reader: unmigrated}).Tables(ctx)
	must(t, err)
	for _, table := range tables {
		if was, is := rows(t, unmigrated, table), rows(t, db.Reader, table); is < was {
			t.Errorf("%s had %d rows, and has %d", table, was, is)
		}
	}

	var explained int
	must(t, db.Reader.QueryRowContext(ctx,
		`SELECT COALESCE(SUM(runs), 0) FROM history_explanations WHERE grp = ''`).Scan(&explained))
	if effects := rows(t, unmigrated, "history_effects"); explained != effects {
		t.Errorf("%d of %d effects are counted", explained, effects)
	}

	w := newWorld(t, db)
	r, err := w.history.Report(ctx, periodic, failedRun, nil)
	must(t, err)
	if r.Top() == nil || !strings.Contains(r.Top().Evidence[0].Text, "didn't show up") {
		t.Fatalf("the run's cause is %+v", r.Top())
	}
	if found, err := w.bugs.Search(ctx, "wrong update channel", 1, nil); len(found) != 1 || found[0].ID != "DEMO-14" {
		t.Errorf("a search found %v, %v", found, err)
	}

	w.checkSearch(t)

	// What people said must hold for the cause as this version names it.
	cause := w.triage(t)
	must(t, w.history.Regroup(ctx))
	if right, wrong, err := w.history.Votes(ctx, cause.Fingerprint, nil); right != 1 || wrong != 0 {
		t.Errorf("%d votes for and %d against, %v", right, wrong, err)
	}
	if mute, err := w.history.Muted(ctx, cause.Fingerprint); mute == nil ||
		*mute != (history.Mute{By: person, Until: mutedUntil}) {
		t.Errorf("the mute is %v, %v", mute, err)
	}
	stop := w.serve(t)
	w.slack.Await("the link to a bug", func() bool { // the bot's first sync renews fingerprints
		known, err := w.bugs.Known(ctx, []report.Cause{cause}, nil)
		verdicts, _ := store.Column[int64](ctx, db.Reader, `SELECT seq FROM bug_verdicts`)
		confirmed := func(b report.Bug) bool {
			return b.ID == "DEMO-3" && strings.Contains(b.Why, "confirmed by "+person+" on ")
		}
		return err == nil && len(verdicts) == 1 && slices.ContainsFunc(known[0], confirmed)
	})
	w.slack.Await("the pending request to be worked", func() bool {
		recorded, _ := w.history.Recorded(ctx, slowJob, pendingRun)
		return recorded
	})
	stop()
}

func TestOldPostsCanBeRetracted(t *testing.T) {
	eachRelease(t, func(t *testing.T, dir string) {
		if posts, err := bot.ForgetRun(t.Context(), storetest.Open(t, unpack(t, dir)), periodic, failedRun); posts < 2 {
			t.Errorf("%d posts show the run, want the route's and the reply at least: %v", posts, err)
		}
	})
}
