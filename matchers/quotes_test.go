package matchers

import (
	"archive/tar"
	"bytes"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/prow-lookout/lookout/internal/redact"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/report"
)

// seed makes a property test repeatable, unless -rapid.seed asks for other cases.
func seed(t *testing.T) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			t.Fatal(err)
		}
	}
}

// letters keeps what no escaping, folding or wrapping changes.
func letters(s string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r|0x20 && r|0x20 <= 'z' && r < utf8.RuneSelf || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, s)
}

// checkReport holds a report to what every report promises: each quote,
// redactions and cuts aside, starts in the decoded text of the line that it
// cites, and each fingerprint can be made again from its basis.
func checkReport(t *testing.T, r *report.Report, files tree) {
	t.Helper()
	for _, c := range slices.Concat(r.Causes, r.Symptoms, r.Notes) {
		if again := Fingerprint(catalogue(t), c.Basis); again != c.Fingerprint {
			t.Errorf("fingerprint %s comes back as %s from %q", c.Fingerprint, again, c.Basis)
		}
		for _, e := range c.Evidence {
			lines := strings.Split(files[e.File], "\n")
			if e.Line < 1 || e.Line > len(lines) || e.Text == "" || utf8.RuneCountInString(e.Text) > report.MaxQuote {
				t.Errorf("%q: bad evidence %+v", c.Title, e)
				continue
			}
			var source []string
			for _, line := range lines[e.Line-1 : min(len(lines), e.Line+60)] {
				line = strings.NewReplacer("\r", " ", "&#xD;", " ").Replace(line)
				source = append(source, letters(finding.Decode([]byte(finding.Decode([]byte(line))))))
			}
			text, within := strings.Join(source, ""), len(source[0])
			for i, piece := range strings.Split(e.Text, redact.Marker) {
				at := strings.Index(text, letters(piece))
				if at < 0 || i == 0 && at > within {
					t.Errorf("%s:%d does not hold %q", e.File, e.Line, e.Text)
					break
				}
				text = text[at:]
			}
		}
	}
}

func TestRealReportsAreQuotedTruly(t *testing.T) {
	needShared(t)
	paths, err := filepath.Glob(sharedData + "/reports/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no reports: %v", err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files := tree{filepath.Base(path): string(text)}
		checkReport(t, collect(t, nil, files).Judge(), files)
	}
}

func TestRealRunsAreQuotedTruly(t *testing.T) {
	needShared(t)
	archive, err := exec.Command("xz", "-dc", sharedData+"/runs.tar.xz").Output()
	if err != nil {
		t.Skipf("xz is needed to read the real runs: %v", err)
	}
	runs := map[string]tree{}
	for members := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := members.Next()
		if err == io.EOF {
			break
		}
		text, readErr := io.ReadAll(members)
		if err != nil || readErr != nil {
			t.Fatal(err, readErr)
		}
		parts := strings.SplitN(strings.TrimPrefix(header.Name, "./"), "/", 4)
		if len(parts) == 4 && len(text) > 0 && !strings.HasSuffix(parts[3], ".json") {
			run := parts[1] + "/" + parts[2]
			if runs[run] == nil {
				runs[run] = tree{}
			}
			runs[run][parts[3]] = string(text)
		}
	}
	for run, files := range runs {
		t.Run(run, func(t *testing.T) {
			t.Parallel()
			r := collect(t, failedRun(filepath.Dir(run)), files).Judge()
			if top(t, r); len(r.Unread) > 0 {
				t.Errorf("unread: %v", r.Unread)
			}
			checkReport(t, r, files)
		})
	}
}
