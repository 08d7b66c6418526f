package backfill

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
)

func TestBackfillResumes(t *testing.T) {
	gcs, f := gcstest.New(t), historytest.New(t, storetest.Open(t, storetest.SQLite(t)))
	for i := 1; i <= 9; i++ { // one a day, the last today
		result := []string{"FAILURE", "SUCCESS"}[i%2]
		gcs.PutRun("e2e-upgrade", fmt.Sprint(i), gcstest.Finished(result, f.Time.AddDate(0, 0, i-9), "error: it broke\n"))
	}
	gcs.PutRun("e2e-upgrade", "10", gcstest.Files{"started.json": fmt.Sprintf(`{"timestamp": %d}`, time.Now().Unix())})
	gcs.PutRun("unit", "1", gcstest.Finished("SUCCESS", f.Time, "ok\n"))

	p := pipeline.New(pipeline.Deps{Config: gcs.Config(), Signatures: f.Library, History: f.History})
	source, err := p.Storage().Bucket(gcstest.Bucket)
	if err != nil {
		t.Fatal(err)
	}
	var problems []error
	pass := func() *Backfill {
		return &Backfill{
			Pipeline: p, History: f.History, Source: source, Jobs: regexp.MustCompile("upgrade"), Parallel: 1,
			Since: f.Time.AddDate(0, 0, -5).Add(-12 * time.Hour), Progress: func(Counts) {},
			Problem: func(err error) { problems = append(problems, err) },
		}
	}
	expect := func(b *Backfill, want Counts) {
		t.Helper()
		want.Jobs, want.Listed, want.Unfinished, want.TooOld = 1, 10, 1, 3
		if got, err := b.Run(t.Context()); err != nil || got != want {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	first := pass()
	first.Progress = func(t Counts) {
		if t.Recorded == 2 {
			interrupt()
		}
	}
	if got, err := first.Run(ctx); !errors.Is(err, context.Canceled) || got.Recorded != 2 || len(problems) > 0 {
		t.Fatalf("interrupted: %+v, %v, %v", got, err, problems)
	}

	allow := gcs.Refuse("e2e-upgrade/5/", http.StatusForbidden)
	expect(pass(), Counts{Known: 2, Recorded: 3, Failed: 2, Unread: 1})
	if len(problems) != 1 || !strings.HasPrefix(problems[0].Error(), "e2e-upgrade/5: ") {
		t.Errorf("problems: %v", problems)
	}
	allow()
	expect(pass(), Counts{Known: 5, Recorded: 1})
	for _, request := range gcs.Requests() {
		if strings.Contains(request, "/unit/") || strings.Contains(request, "e2e-upgrade/2/started.json") {
			t.Errorf("needless request %s", request)
		}
	}

	again := pass()
	again.Again, again.Parallel = true, 4
	expect(again, Counts{Recorded: 6, Failed: 3})
}
