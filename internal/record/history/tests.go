package history

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/base/testname"
	"github.com/prow-lookout/lookout/internal/record/textindex"
	"github.com/prow-lookout/lookout/report"
)

// testWords returns the words by which a test is identified, in lower case. Punctuation is left
// out, since people quote and escape it in many ways.
func testWords(name string) []string {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return strings.FieldsFunc(strings.ToLower(testname.Short(name)), isSeparator)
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

const (
	// searchedWords is how many words at the start of a text are searched for tests' names.
	searchedWords = 300
	// A name has at most maxNameWords. One with fewer than minNameWords could be a part of any
	// sentence, unless it has the form of TestSomething.
	minNameWords, maxNameWords = 3, 70
)

// A wordRange is the place of a name among the words of a text.
type wordRange struct{ start, end int }

func (r wordRange) isWithin(other wordRange) bool {
	return r != other && other.start <= r.start && r.end <= other.end
}

// possibleNames returns the id that each series of words within a line of text would have as a test's name.
func possibleNames(text string) map[int64]wordRange {
	names := map[int64]wordRange{}
	read := 0
	for line := range strings.Lines(text) {
		words := testWords(line)
		words = words[:min(len(words), searchedWords-read)]
		for start, word := range words {
			shortest := minNameWords
			if strings.HasPrefix(word, "test") && len(word) > len("testing") {
				shortest = 1
			}
			for end := start + shortest; end <= min(len(words), start+maxNameWords); end++ {
				names[hash(words[start:end]...)] = wordRange{read + start, read + end}
			}
		}
		if read += len(words); read == searchedWords {
			break
		}
	}
	return names
}

// NamedTests returns the first few tests that a text names in full, and that failed in a run
// which the audience may see. They have only their names.
func (h *History) NamedTests(ctx context.Context, text string, audience report.Clearance) ([]report.Test, error) {
	if _, err := h.indexBatch(ctx); err != nil {
		return nil, err
	}
	places := possibleNames(text)
	ids, err := store.Column[int64](ctx, h.db.Reader,
		`SELECT DISTINCT test FROM history_tests WHERE test IN `+store.IntList(slices.Collect(maps.Keys(places))))
	if err != nil {
		return nil, fmt.Errorf("look for the names of tests: %w", err)
	}
	// Of two names that start at one word, the longer comes first.
	slices.SortFunc(ids, func(a, b int64) int {
		return cmp.Or(places[a].start-places[b].start, places[b].end-places[a].end)
	})
	var tests []report.Test
	var taken []wordRange
	for _, id := range ids {
		if len(tests) == testsWithHistory || slices.ContainsFunc(taken, places[id].isWithin) {
			continue
		}
		name, err := h.nameOfTest(ctx, id, audience)
		if err != nil {
			return nil, fmt.Errorf("read the name of a test: %w", err)
		}
		if name != "" {
			tests = append(tests, report.Test{Name: name})
			taken = append(taken, places[id])
		}
	}
	return tests, nil
}

// nameOfTest returns a test's name as in its last failure that the audience may see, or "".
func (h *History) nameOfTest(ctx context.Context, test int64, audience report.Clearance) (name string, err error) {
	scan := func(rows *sql.Rows) error {
		var body []byte
		if err := rows.Scan(&body); err != nil {
			return err
		}
		var r report.Report
		err := unpack(body, &r)
		if i := slices.IndexFunc(r.FailedTests, func(t report.Test) bool { return testID(t.Name) == test }); i >= 0 {
			name = redact.String(r.FailedTests[i].Name)
		}
		return err
	}
	p := params{test}
	query := `SELECT body FROM history_reports WHERE run = (
		SELECT t.run FROM history_tests t JOIN history_runs r ON r.id = t.run
		WHERE test = $1 AND ` + p.visible("restriction", audience) + ` ORDER BY t.finished DESC LIMIT 1)`
	err = store.EachRow(ctx, h.db.Reader, scan, query, p...)
	return name, err
}
