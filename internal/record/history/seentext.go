package history

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/record/textindex"
	"github.com/prow-lookout/lookout/report"
)

const (
	// maxPieces is how many pieces of one input are looked for.
	maxPieces = 3
	// A piece that was cut from a longer text needs minPieceWords, or it may be a part of any message.
	// One that a person or a signature picked out needs only minChosenWords.
	minPieceWords, minChosenWords = 4, 2
)

// FillSeenText sets the SeenText of the report of a paste or a bug, if recorded runs that the
// audience may see hold its error. text is the input, or "" if that is too long to be a person's choice.
func (h *History) FillSeenText(ctx context.Context, r *report.Report, text string, audience report.Clearance) error {
	r.SeenText = nil
	for _, piece := range piecesOf(r, redact.String(text)) {
		s, err := h.Search(ctx, Search{Text: piece}, audience)
		if err != nil {
			return err
		}
		if s.Count > 0 {
			r.SeenText = &report.SeenText{Text: piece, Runs: s.Count, Jobs: len(s.Jobs), First: s.First, Last: s.Last}
			return nil
		}
	}
	return nil
}

// quotation matches a phrase in quotation marks, or marked as code in Markdown or Jira.
var quotation = regexp.MustCompile("\"([^\"\n]+)\"|“([^”\n]+)”|`([^`\n]+)`|\\{\\{([^\n]+?)\\}\\}")

// piecesOf returns what to look for of an input, the most telling first.
func piecesOf(r *report.Report, text string) []string {
	var pieces []string
	add := func(piece string, minWords int) {
		words := strings.Fields(strings.Trim(piece, "… "))
		piece = strings.Join(words, " ")
		if len(words) >= minWords && len(piece) <= report.MaxQuote && !slices.Contains(pieces, piece) {
			pieces = append(pieces, piece)
		}
	}
	firstLine, rest, _ := strings.Cut(strings.Trim(text, "` \t\r\n"), "\n")
	if rest == "" {
		add(firstLine, minChosenWords)
	}
	top := r.Top()
	if top != nil && !top.Generic {
		message := top.Basis[strings.LastIndexByte(top.Basis, '\n')+1:]
		add(message, minPieceWords)
		// Other runs have other names and numbers. What remains must be most of the message.
		if constant := textindex.LongestConstant(message); 2*len(constant) > len(message) {
			add(constant, minPieceWords)
		}
		add(reasonOf(top), minChosenWords)
	}
	if top == nil || top.Confidence == report.Low {
		for _, match := range quotation.FindAllStringSubmatch(text, -1) {
			add(strings.Join(match[1:], ""), minPieceWords)
		}
		add(firstLine, minPieceWords) // such as a bug's title
	}
	return pieces[:min(len(pieces), maxPieces)]
}

// reasonOf returns the last clause of a signature's title if that is taken from the cause's quote,
// as in "A pod cannot be scheduled: Insufficient cpu". Otherwise it returns "".
func reasonOf(c *report.Cause) string {
	clauses := strings.Split(c.Title, ": ")
	last := clauses[len(clauses)-1]
	if c.Signature == "" || len(c.Evidence) == 0 || !strings.Contains(c.Evidence[0].Text, last) {
		return ""
	}
	return last
}
