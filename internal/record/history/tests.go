package history

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/prow-lookout/lookout/internal/record/textindex"
	"github.com/prow-lookout/lookout/report"
)

// routingTags are the parts of a test's name that only say where and when it runs. They change
// between releases, and people leave them out.
var routingTags = regexp.MustCompile(
	`(?i)\[(?:(?:Suite|Skipped|apigroup|Monitor|Jira|Timeout|OCPFeatureGate|FeatureGate):[^\]]*` +
		`|Serial|Slow|Early|Late|Disruptive|(?:Node)?Conformance|invariant)\]`)

// testWords returns the words by which a test is identified, in lower case.
func testWords(name string) []string {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return strings.FieldsFunc(strings.ToLower(routingTags.ReplaceAllString(name, " ")), isSeparator)
}

func testID(name string) int64 { return hash(testWords(name)...) }

// storeFailedTests adds a run's rows to history_tests.
func (b *batch) storeFailedTests(ctx context.Context, run textindex.Run, tests []report.Test) {
	const rowsPerStatement = 500
	for chunk := range slices.Chunk(tests, rowsPerStatement) {
		var rows []string
		for _, t := range chunk {
			rows = append(rows, fmt.Sprintf("($1, %d, $2, $3)", testID(t.Name)))
		}
		b.exec(ctx, `INSERT INTO history_tests (run, test, job, finished) VALUES `+strings.Join(rows, ", ")+`
			ON CONFLICT (run, test) DO NOTHING`, run.ID, run.Job, run.Finished)
	}
}
