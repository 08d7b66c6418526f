package descend

import (
	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/linerank"
	"github.com/prow-lookout/lookout/matchers/internal/message"
)

// errorLinesAsked is how many of the line ranker's lines are looked at for ErrorLines.
const errorLinesAsked = 30

// keepErrorLines keeps those of the ranked lines that read as errors.
func (f *follower) keepErrorLines(ranked []linerank.Line) {
	for _, line := range ranked {
		if line.Alarming || (message.IsError(line.Text) && message.LevelOf(line.Text) != message.Info) {
			kept := f.passages([]linerank.Context{{Number: line.Number, Text: line.Text}})[0]
			f.errorLines = append(f.errorLines, kept.Text)
		}
	}
}

// ErrorLines returns some of the section's lines that read as errors, the likeliest reason first.
// They are cut and redacted like the lines around a quote.
func (s *Section) ErrorLines() []string {
	var lines []string
	for _, line := range s.errorLines {
		if !isNoMessage(line) {
			lines = append(lines, redact.Context(finding.Passage{Text: line}.Whole().Text))
		}
	}
	return lines
}
