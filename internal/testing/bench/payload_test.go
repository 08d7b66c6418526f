package bench

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/releasetest"
	"github.com/prow-lookout/lookout/report"

	library "github.com/prow-lookout/lookout"
)

const rejectedTag = "4.22.0-0.nightly-2026-11-18-010000"

// Target: a first answer in 3 s and the whole in 10 s, in under 300 MB. Asking again fetches no diff.
// No command shows the first answer, so the library is timed for that, and the command for the rest.
func BenchmarkPayload(b *testing.B) {
	const latency, failedJobs, pulls = 50 * time.Millisecond, 16, 120
	bucket := gcstest.New(b)
	controller := releasetest.New(b, rejectedStream(bucket, failedJobs, pulls)...)
	bucket.Delay(latency)
	controller.SetFault(func(http.ResponseWriter, *http.Request) bool {
		time.Sleep(latency)
		return false
	})
	settings := generate(b, "lookout.yaml", func(w *bufio.Writer) {
		fmt.Fprintf(w, "%sgcs: {endpoint: %q}\n", controller.Settings(), bucket.URL)
	})
	command := func(db string) (c cost, diffs int) {
		output, before := filepath.Join(scratch, "report.json"), len(controller.Requests("/github/"))
		c = measure(b, output, lookout(b), "triage", rejectedTag, "--format", "json", "--db", db, "--config", settings)
		var r report.Report
		data, err := os.ReadFile(output)
		if err := errors.Join(err, json.Unmarshal(data, &r)); err != nil {
			b.Fatal(err)
		}
		if p := r.Payload; len(p.Failures) != failedJobs || len(p.Suspects) == 0 || len(r.Unread)+len(r.Remarks) > 0 {
			b.Fatalf("%d failures, suspects %+v, unread %+v, remarks %q", len(p.Failures), p.Suspects, r.Unread, r.Remarks)
		}
		return c, len(controller.Requests("/github/")) - before
	}

	lookout(b)
	var firsts, wholes, repeats []time.Duration
	var peak float64
	for b.Loop() {
		db := newDB(b)
		whole, diffs := command(db)
		again, diffsAgain := command(db)
		if diffs != pulls || diffsAgain != 0 {
			b.Fatalf("%d diffs were fetched, and then %d", diffs, diffsAgain)
		}
		wholes, repeats, peak = append(wholes, whole.Wall), append(repeats, again.Wall), max(peak, whole.PeakMB)
		firsts = append(firsts, timeToFirstAnswer(b, settings))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMS(firsts), "first-answer-ms")
	b.ReportMetric(medianMS(wholes), "whole-answer-ms")
	b.ReportMetric(medianMS(repeats), "again-ms")
	b.ReportMetric(peak, "peak-MB")
}

func timeToFirstAnswer(b *testing.B, settings string) (took time.Duration) {
	l, err := library.Open(b.Context(), library.Options{DB: newDB(b), Config: settings})
	if err != nil {
		b.Fatal(err)
	}
	defer l.Close()
	start, early := time.Now(), new(report.Report)
	_, err = l.Do(b.Context(), library.Request{Input: rejectedTag, Partial: func(r *report.Report) {
		took, early = time.Since(start), r
	}})
	if err != nil || early.Top() == nil {
		b.Fatalf("first answer %+v, %v", early, err)
	}
	return took
}

// rejectedStream returns twelve accepted payloads and the rejected one, and stores the failed runs.
func rejectedStream(bucket *gcstest.Server, failedJobs, pulls int) (stream []releasetest.Payload) {
	for day := range 12 {
		tag := fmt.Sprintf("4.22.0-0.nightly-2026-11-%02d-010000", day+1)
		stream = append(stream, releasetest.Payload{Tag: tag, Phase: "Accepted"})
	}
	rejected := releasetest.Payload{Tag: rejectedTag, Phase: "Rejected", Blocking: map[string]releasetest.Job{}}
	run := largeRun(300)
	for i := range failedJobs {
		job := fmt.Sprint("job-", i)
		rejected.Blocking[job] = releasetest.Failed(bucket.PutRun(job, "1", run))
	}
	random := seeded()
	for i := range pulls {
		pull := releasetest.Pull{Repo: fmt.Sprint("example/part-", i%40), Number: i + 1, Title: "Tidy"}
		pull.Files = map[string]string{}
		files := 5
		if i%10 == 0 {
			pull.Repo, files = "example/cluster-kube-apiserver-operator", 90
		}
		for n := range files {
			var code strings.Builder
			chatter(&code, random, 4<<10)
			pull.Files[fmt.Sprintf("pkg/file%d.go", n)] = releasetest.Adds("sync", 1, strings.Split(code.String(), "\n")...)
		}
		rejected.Pulls = append(rejected.Pulls, pull)
	}
	return append(stream, rejected)
}
