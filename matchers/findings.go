package matchers

import (
	"io"
	"slices"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/joblog"
	"github.com/prow-lookout/lookout/matchers/internal/lead"
	"github.com/prow-lookout/lookout/matchers/internal/paste"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// Version changes whenever the same text might get another fingerprint.
func Version(c *signatures.Catalogue) string { return finding.Algorithm + "." + c.Version() }

// Fingerprint returns the fingerprint that a cause with this Basis has today.
func Fingerprint(c *signatures.Catalogue, basis string) string { return finding.Fingerprint(c, basis) }

const (
	// findingsBytes is how much of a bug's text is searched.
	findingsBytes = 256 << 10
	// maxMessages bounds the error messages without a signature that stand for a bug.
	maxMessages = 8
)

// Findings returns the failures that a bug's text quotes, best first: the causes
// that signatures know, their symptoms, which are Shallow, and then error
// messages as they are. It is fast enough to run on every bug of an import.
func Findings(c *signatures.Catalogue, text string) []report.Cause {
	text = text[:min(len(text), findingsBytes)]
	lines := paste.Lines("", text)
	known := knownIn(c, "", text, lines)
	ranking := lead.Rank(c, known)
	found := ranking.Causes
	for _, l := range known {
		found = append(found, l.Cause)
	}
	for i := min(1, len(ranking.Causes)); i < len(found); i++ {
		found[i].Shallow = found[i].Shallow || slices.Contains(found[0].LedTo, found[i].Fingerprint)
	}
	messages := 0
	for _, p := range lines {
		if messages < maxMessages && joblog.Alarming(p.Text) {
			if message := finding.FromMessage(p); !message.Generic {
				found, messages = append(found, message), messages+1
			}
		}
	}
	return distinct(nil, found)
}

// Hits reads a log or a JUnit file as plain lines and calls found for each hit
// that applies to scope, whose File names it.
func Hits(c *signatures.Catalogue, scope signatures.Scope, r io.Reader, found func(id string, e report.Evidence)) error {
	_, err := finding.ScanLog(c, scope, r, Limits{}.orDefault().LineBytes, func(line *finding.Line) {
		for _, h := range line.Hits {
			found(h.Signature.ID, line.Quote(h.Start, h.End))
		}
	})
	return err
}

// TestExamples runs the examples of every signature, decoded as a log's lines
// are, and returns those that fail.
func TestExamples(c *signatures.Catalogue) []error { return c.Test(finding.Decode) }
