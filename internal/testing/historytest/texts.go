package historytest

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/prow-lookout/lookout/report"
)

// Texts that the failed runs of Million have, for searches.
const (
	// CommonText is in about a quarter of all error lines, and so in nearly every failed run.
	CommonText = "context deadline exceeded"
	// CommonAddress is in a text whose other lines differ from it only in their numbers.
	CommonAddress = "dial tcp 172.30.0.1:443: i/o timeout"
)

// The shape of the texts. Their number and size are near those of real runs.
const (
	errorLinesARun = 20
	testsARun      = 3
	// Error lines and tests are drawn by Zipf's law from this many.
	knownLines = 200_000
	knownTests = 4000
	// oneOffRate is the share of failed runs that have a line which is never seen again.
	oneOffRate = 0.5
)

// A printer makes up what failed runs printed.
type printer struct {
	random       *rand.Rand
	lines, tests *rand.Zipf
}

func newPrinter() *printer {
	random := rand.New(rand.NewPCG(3, 4))
	return &printer{random, rand.NewZipf(random, 1.1, 4, knownLines-1), rand.NewZipf(random, 1.1, 2, knownTests-1)}
}

// Printing gives each run that it changes failed tests and error lines like those of Million.
func Printing() Change { return newPrinter().print }

func (p *printer) print(r *report.Report) {
	r.FailedTests, r.ErrorLines = p.failedTests(), p.errorLines()
}

// TestName returns the name of the nth most common failed test of Million.
func TestName(n int) string {
	return fmt.Sprintf("[sig-%s] %s should %s [Suite:openshift/conformance/parallel]",
		word(n%30), phrase(n, 2), phrase(n+knownTests, 6))
}

// phrase returns some words that depend only on n.
func phrase(n, length int) string {
	words := make([]string, length)
	for i := range words {
		words[i] = word(n*(2*i+1) + 7919*i)
	}
	return strings.Join(words, " ")
}

func (p *printer) failedTests() []report.Test {
	tests := make([]report.Test, p.random.IntN(2*testsARun+1))
	for i := range tests {
		n := int(p.tests.Uint64())
		tests[i] = report.Test{Name: TestName(n), Message: p.line(n)}
	}
	return tests
}

func (p *printer) errorLines() []string {
	lines := make([]string, errorLinesARun)
	for i := range lines {
		lines[i] = p.line(int(p.lines.Uint64()))
	}
	if p.random.Float64() < oneOffRate {
		lines[0] += " " + phrase(p.random.IntN(1e9), 2)
	}
	return lines
}

// line returns the nth kind of error line, with new names and numbers.
func (p *printer) line(n int) string {
	var detail string
	switch r := p.random; n % 4 {
	case 0:
		detail = fmt.Sprintf("pod ci-op-%x/%s-%x: %s", r.Uint32(), word(n), r.Uint32(), CommonText)
	case 1:
		detail = fmt.Sprintf("dial tcp 172.30.%d.%d:443: i/o timeout", r.IntN(2), r.IntN(4))
	case 2:
		detail = fmt.Sprintf("%d of %d replicas are ready after %ds", r.IntN(3), 3+r.IntN(3), r.IntN(900))
	default:
		detail = fmt.Sprintf("object %x-%x has been modified", r.Uint64(), r.Uint64())
	}
	return fmt.Sprintf("%s.go:%d] error %d: failed to %s: unable to %s: %s",
		word(n), 100+n%900, p.random.IntN(1000), phrase(n, 6), phrase(n+1, 6), detail)
}
