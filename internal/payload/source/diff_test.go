package source_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/payload/source"
	"github.com/prow-lookout/lookout/internal/testing/releasetest"
)

// fetch returns the diff of a pull request with these files, and the number of requests that it took.
func fetch(t *testing.T, files map[string]string) (diff *source.Diff, requests int) {
	t.Helper()
	pull := releasetest.Pull{Repo: "example/oc", Number: 7, Files: files}
	server := releasetest.New(t, releasetest.Payload{Pulls: []releasetest.Pull{pull}})
	cfg := config.Default()
	server.Configure(cfg)
	trackers, err := tracker.Open(cfg)
	if err != nil {
		t.Fatal(err)
	}
	s := source.New(cfg.History, trackers.GitHub.Client, nil)
	diff, err = s.Diff(t.Context(), source.Pull{Repo: pull.Repo, Number: pull.Number})
	if err != nil {
		t.Fatal(err)
	}
	return diff, len(server.Requests(""))
}

func TestPagesOfFiles(t *testing.T) {
	for _, c := range []struct {
		folder                 string
		files, listed, fetched int
	}{
		{"pkg", 250, 250, 3},
		{"pkg", 900, 500, 5},
		{"vendor", 900, 100, 1},
	} {
		files := map[string]string{}
		for i := range c.files {
			files[fmt.Sprintf("%s/file%d.go", c.folder, i)] = releasetest.Adds("f", 1, "i++")
		}
		diff, requests := fetch(t, files)
		if len(diff.Files) != c.listed || requests != c.fetched || diff.Cut != (c.listed < c.files) {
			t.Errorf("%+v: %d files in %d requests, cut: %v", c, len(diff.Files), requests, diff.Cut)
		}
	}
}

func TestALargeDiffKeepsItsOwnSmallFiles(t *testing.T) {
	large := releasetest.Adds("f", 1, strings.Repeat("a line of data\n+", 10_000))
	small := releasetest.Adds("f", 1, "i++")
	files := map[string]string{"z/fix.go": small, "a/vendor/lib.go": small}
	for i := range 20 {
		files[fmt.Sprintf("data/%d.yaml", i)] = large
	}
	diff, _ := fetch(t, files)
	kept, size := map[string]string{}, 0
	for _, f := range diff.Files {
		kept[f.Path] = f.Patch
		size += len(f.Patch)
	}
	if len(kept) != len(files) || size > 384<<10 || kept["z/fix.go"] != small || kept["a/vendor/lib.go"] != "" {
		t.Errorf("%d files, %d bytes, own %q, vendored %q", len(kept), size, kept["z/fix.go"], kept["a/vendor/lib.go"])
	}
}

func TestADiffIsRedacted(t *testing.T) {
	const secret = "hunter2hunter2hunter2"
	diff, _ := fetch(t, map[string]string{"run.sh": releasetest.Adds("f", 1, "login --password="+secret)})
	if patch := diff.Files[0].Patch; strings.Contains(patch, secret) || !strings.Contains(patch, "+login") {
		t.Errorf("got %q", patch)
	}
}
