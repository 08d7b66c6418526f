package assistant

import (
	"fmt"
	"strings"
	"testing"

	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/redacttest"
)

func numberedLines(n int, rest string) string {
	var b strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&b, "line %d%s\n", i, rest)
	}
	return b.String()
}

func TestLinesShowsTheNeighboursInAnyFile(t *testing.T) {
	f := newFixture(t)
	log := numberedLines(50_000, "")
	files := failedRun(log)
	members := gcstest.Files{"a.log": "a\n", "pods/b.log": log, "z.log": log}
	files["artifacts/gather.tar"] = gcstest.Gzip(gcstest.Tar(members))
	files["artifacts/long.txt"] = strings.Repeat("word ", 200_000) + "\n" + strings.TrimPrefix(log, "line 1\n")
	files["artifacts/short.txt"] = "\x1b[31mred\x1b[0m\r\n  indented"
	run := f.gcs.PutRun(job, "7", files)
	c := f.connect()
	for _, file := range []string{"build-log.txt", "artifacts/gather.tar!/pods/b.log", "artifacts/long.txt"} {
		got := c.answer("lines", arguments{"run": run, "file": file, "line": 30_000, "around": 1})
		if want := "  29999: line 29999\n> 30000: line 30000\n  30001: line 30001\n"; got != want {
			t.Errorf("%s: got\n%swant\n%s", file, got, want)
		}
	}
	c.answer("lines", arguments{"run": run, "file": "artifacts/long.txt", "line": 2}, "word…\n> 2: line 2\n")
	c.answer("lines", arguments{"run": run, "file": "artifacts/short.txt", "line": 1},
		"> 1: red\n  2:   indented\nThe file ends here.")
}

func TestLinesIsBoundedAndFindsAQuoteInALongLine(t *testing.T) {
	f := newFixture(t)
	files := failedRun(numberedLines(200, strings.Repeat(" and so on", 100)))
	files["wide.txt"] = strings.Repeat("word ", 5000) + "the crank is stuck" + strings.Repeat(" word", 5000)
	escaped := strings.ReplaceAll(numberedLines(500, " &lt;ok&gt;"), "\n", "&#xA;")
	files["junit.xml"] = "<failure>" + escaped + "</failure>\n"
	run := f.gcs.PutRun(job, "7", files)
	c := f.connect()
	c.answer("lines", arguments{"run": run, "file": "build-log.txt", "line": 100, "around": 40},
		"> 100: line 100", "left out for length")
	c.answer("lines", arguments{"run": run, "file": "wide.txt", "line": 1, "quote": "…crank  is stuck"},
		"word the crank is stuck word")
	c.answer("lines", arguments{"run": run, "file": "wide.txt", "line": 1, "quote": "absent"}, "not found in line 1")
	c.answer("lines", arguments{"run": run, "file": "junit.xml", "line": 1, "quote": "line 300 <ok> line 301"},
		"  1: line 299 <ok>\n> 1: line 300 <ok>\n", "holds more text")
}

func TestLinesReadsNothingOutsideTheRun(t *testing.T) {
	f := newFixture(t)
	f.gcs.PutRun(job, "8", failedRun("of another run\n"))
	run := f.gcs.PutRun(job, "7", failedRun("of this run\n"))
	c := f.connect()
	for _, file := range []string{"../8/build-log.txt", "artifacts/../../8/build-log.txt", "/build-log.txt", ".", ".."} {
		c.refuses("lines", arguments{"run": run, "file": file, "line": 1}, "not a path below the run")
	}
	c.refuses("lines", arguments{"run": run, "file": "%2e%2e/8/build-log.txt", "line": 1}, "has no file")
	c.refuses("lines", arguments{"run": "../../../examples/logs", "file": "build-log.txt", "line": 1}, "not a link")
	c.refuses("lines", arguments{"run": "gs://unlisted/logs/job/7", "file": "build-log.txt", "line": 1}, "not listed")
}

func TestLinesSaysWhyItShowsNothing(t *testing.T) {
	f := newFixture(t)
	files := failedRun("one\ntwo\n")
	files["gather.tar"] = gcstest.Tar(gcstest.Files{"a.log": "a\n"})
	whole := gcstest.Gzip(numberedLines(5000, ""))
	files["cut.bin"] = whole[:len(whole)/2]
	run := f.gcs.PutRun(job, "7", files)
	c := f.connect()
	for _, test := range []struct {
		file string
		line int
		want string
	}{
		{"build-log.txt", 3, "ends at line 2"},
		{"build-log.txt", 0, "must be from 1"},
		{"", 1, "file is empty"},
		{"absent.txt", 1, "has no file absent.txt"},
		{"gather.tar", 1, "is an archive"},
		{"gather.tar!/b.log", 1, "has no file gather.tar!/b.log"},
		{"cut.bin", 4900, "cut off"},
	} {
		c.refuses("lines", arguments{"run": run, "file": test.file, "line": test.line}, test.want)
	}
	c.refuses("lines", arguments{"run": run, "file": "build-log.txt", "line": 1, "around": 41}, "from 1 to 40")
	c.answer("lines", arguments{"run": run, "file": "cut.bin", "line": 5}, "> 5: line 5")
}

func TestNoPlantedCredentialIsInAnAnswer(t *testing.T) {
	f := newFixture(t)
	c := f.connect()
	plants := redacttest.Plants(7)
	for i, p := range plants {
		message := "error: could not sign in: " + p.Text
		files := failedRun("Deploying\n" + message + "\nexit status 1\n")
		files["wrapped.txt"] = message[:45] + "\n" + message[45:] + "\n"
		files["cut.txt"] = strings.Repeat("and so on ", 36) + message + "\n"
		run := f.gcs.PutRun(job, fmt.Sprint(i+1), files)
		answers := []string{
			c.answer("triage", arguments{"input": run}),
			c.answer("triage", arguments{"input": message}),
			c.answer("lines", arguments{"run": run, "file": "build-log.txt", "line": 2}, "> 2: error: could not sign in"),
			c.answer("lines", arguments{"run": run, "file": "cut.txt", "line": 1}),
			c.answer("seen", arguments{"text": "could not sign in"}),
			c.refuses("digest", arguments{"from": message}, "from: "),
		}
		// A window may start or end within a credential.
		for line := range strings.Count(files["wrapped.txt"], "\n") {
			args := arguments{"run": run, "file": "wrapped.txt", "line": line + 1, "around": 1}
			answers = append(answers, c.answer("lines", args))
		}
		redacttest.Absent(t, plants, p.Kind, strings.Join(answers, "\n"))
	}
	redacttest.Absent(t, plants, "the digest", c.answer("digest", arguments{}, redact.Marker))
}

func TestLinesMasksValuesThatNoRuleKnows(t *testing.T) {
	f := newFixture(t)
	const secret = "correcthorsebattery"
	log := "BMC_WORD=" + secret + "\n\x1b[1m+ unheard-of 6443 " + secret + "\n" +
		"<failure>it began&#xA;+ unheard-of 6443 " + secret + "&#xA;it ended</failure>\n"
	run := f.gcs.PutRun(job, "7", failedRun(log))
	c := f.connect()
	for line := 1; line <= 3; line++ {
		text := c.answer("lines", arguments{"run": run, "file": "build-log.txt", "line": line}, "unheard-of 6443 ***")
		if strings.Contains(text, secret) {
			t.Errorf("around line %d:\n%s", line, text)
		}
	}
}
