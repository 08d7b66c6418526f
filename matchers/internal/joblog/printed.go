package joblog

import (
	"bytes"
	"hash/fnv"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/mask"
	"github.com/prow-lookout/lookout/matchers/scan"
)

// Printed counts the alarming lines of a log by their masked text. Masking every
// line would cost more than all the rest of a triage. The zero value is ready.
type Printed struct {
	counts map[uint64]int
	lines  int
}

const (
	// maxPrinted bounds the lines that are counted.
	maxPrinted = 50_000
	// keyBytes is how much of a line tells it from others.
	keyBytes = 300
	// surge is how many times more often than in passing runs a line must come to count as a change.
	surge = 10
)

var alarms = []string{
	"error", "fail", "fatal", "panic", "unable", "cannot", "could not", "denied", "refused", "forbidden", "invalid",
	"timed out", "timeout", "not found", "no such", "warn", "unexpected", "exceeded",
}

var alarming = sync.OnceValue(func() *scan.Set {
	set, err := scan.Compile([]string{"(?i)" + strings.Join(alarms, "|")})
	if err != nil {
		panic(err) // the pattern is a constant
	}
	return set
})

// Read counts the lines of a whole log.
func (p *Printed) Read(r io.Reader) error {
	_, err := scan.Blocks(r, 0, func(block []byte, _ int) error {
		p.Add(block)
		return nil
	})
	return err
}

// Add counts the lines of a block.
func (p *Printed) Add(block []byte) {
	if p.lines >= maxPrinted {
		return
	}
	if p.counts == nil {
		p.counts = map[uint64]int{}
	}
	alarming().Candidates(block, func(start, end int, _ []int) {
		p.lines++
		p.counts[key(finding.Decode(block[start:min(end, start+4*keyBytes)]))]++
	})
}

func key(line string) uint64 {
	masked := mask.Text(line[:min(len(line), 2*keyBytes)])
	h := fnv.New64a()
	h.Write([]byte(masked[:min(len(masked), keyBytes)]))
	return h.Sum64()
}

// compare says whether most of the passing runs print a line about as often as
// p does, and whether none prints it at all.
func (p *Printed) compare(line string, passing []*Printed) (usual, unseen bool) {
	k := key(line)
	if p.counts[k] == 0 || len(passing) == 0 {
		return false, false // it was not counted, so they would not have it either
	}
	alike, whole, unseen := 0, true, true
	for _, other := range passing {
		n := other.counts[k]
		if n > 0 && p.counts[k] < surge*n {
			alike++
		}
		whole, unseen = whole && other.lines < maxPrinted, unseen && n == 0
	}
	return 2*alike > len(passing), unseen && whole
}

func lineCount(block []byte) int { return bytes.Count(block, []byte("\n")) }

// Alarming reports whether a line has a word of failure.
func Alarming(line string) bool {
	line = strings.ToLower(line)
	return slices.ContainsFunc(alarms, func(word string) bool { return strings.Contains(line, word) })
}
