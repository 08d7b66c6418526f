package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/prow-lookout/lookout/internal/testing/gcstest"
)

// postStepCommands returns the script of the post step in the manual.
func postStepCommands(t *testing.T) string {
	manual, err := os.ReadFile("../../docs/assistants.md")
	if err != nil {
		t.Fatal(err)
	}
	_, block, _ := strings.Cut(string(manual), "```yaml\n")
	block, _, _ = strings.Cut(block, "```")
	var test struct{ Post []struct{ Commands string } }
	if err := yaml.Unmarshal([]byte(block), &test); err != nil || len(test.Post) == 0 {
		t.Fatalf("the manual has no post step: %v", err)
	}
	return test.Post[len(test.Post)-1].Commands
}

// runPostStep runs the step as ci-operator does, and returns its log and the pages that Deck would show.
func runPostStep(t *testing.T, gcs *gcstest.Server, job string) (log string, pages []string) {
	artifacts := t.TempDir()
	step := exec.Command("bash", "-c", "set -eu\n"+postStepCommands(t))
	step.Env = []string{
		"PATH=" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir(), "GORACE=atexit_sleep_ms=0",
		"STORAGE_EMULATOR_HOST=" + gcs.URL, "ARTIFACT_DIR=" + artifacts, "JOB_NAME=" + job, "BUILD_ID=7",
	}
	out, err := step.CombinedOutput()
	if err != nil {
		t.Fatalf("the step failed: %v\n%s", err, out)
	}
	names, _ := filepath.Glob(filepath.Join(artifacts, "*-summary*.html")) // the pattern is valid
	for _, name := range names {
		page, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, string(page))
	}
	return string(out), pages
}

// runInProgress returns what is in the bucket when a post step starts. Each step ends a minute after the one before.
func runInProgress(steps ...uploadedStep) gcstest.Files {
	const started = 1783900000
	files := gcstest.Files{"started.json": fmt.Sprintf(`{"timestamp":%d}`, started)}
	for i, s := range steps {
		dir := "artifacts/e2e/" + s.name
		files[dir+"/build-log.txt"] = s.log
		files[dir+"/finished.json"] = fmt.Sprintf(`{"timestamp":%d,"passed":%t}`, started+60*(i+1), s.passed)
	}
	return files
}

type uploadedStep struct {
	name, log string
	passed    bool
}

func TestThePostStepInTheManual(t *testing.T) {
	t.Parallel()
	install := uploadedStep{"install", "error: a retried download broke off\nInstall complete\n", true}
	failed := runInProgress(install,
		uploadedStep{"test", "Deploying\nerror: failed to turn the crank: no such device\n", false},
		uploadedStep{"gather-extra", "error: the collector could not write its archive\n", false},
	)
	gcs := gcstest.New(t)
	gcs.PutRun("periodic-failing", "7", failed)
	gcs.PutRun("periodic-passing", "7", runInProgress(install))
	const presubmit = "pr-logs/pull/org_repo/12/pull-failing/7"
	gcs.Put(gcstest.Bucket, presubmit, failed)
	gcs.Put(gcstest.Bucket, "pr-logs/directory", gcstest.Files{
		"pull-failing/7.txt": "gs://" + gcstest.Bucket + "/" + presubmit,
	})

	fetches := regexp.MustCompile(`<script|\ssrc=|url\(|@import|rel="stylesheet"`)
	for _, job := range []string{"periodic-failing", "pull-failing"} {
		log, pages := runPostStep(t, gcs, job)
		if len(pages) != 1 {
			t.Fatalf("%s: the step left %d pages:\n%s", job, len(pages), log)
		}
		for _, want := range []string{"the crank: no such device</title>", "in step test, and has not finished"} {
			if !strings.Contains(pages[0], want) {
				t.Errorf("%s: the page lacks %q:\n%s", job, want, pages[0])
			}
		}
		if found := fetches.FindString(pages[0]); found != "" {
			t.Errorf("%s: the page is not self-contained: it has %q", job, found)
		}
	}
	log, pages := runPostStep(t, gcs, "periodic-passing")
	if len(pages) > 0 || !strings.Contains(log, "no step has failed") {
		t.Errorf("a passing run got %d pages, and the log %q", len(pages), log)
	}
}
