package joblog

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/lead"
	"github.com/prow-lookout/lookout/matchers/internal/suspect"
	"github.com/prow-lookout/lookout/signatures"
)

// A Stretch is the output of one step, or a part of a log that no step claims.
type Stretch struct {
	// Step is the step's pod, or its bare name for a step's own log file.
	Step string
	// Summary marks ci-operator's closing account of a failure.
	Summary bool
	// Printed counts its alarming lines, to compare with passing runs.
	Printed Printed

	inRun    bool
	tallies  []*tally
	byKey    map[string]*tally
	ranker   *suspect.Ranker
	suspects []Suspect
	lastLine int
	end      []finding.Passage // its last lines
	// operator is the last one whose condition was printed.
	operator string
}

// A tally is the lines of a stretch that show one finding.
type tally struct {
	lead lead.Lead
	// line is the sample's text; loud says that some line was logged as an error.
	line     string
	loud     bool
	lastLine int
}

// A Suspect is a line that looks like the reason for a failure.
type Suspect struct {
	// Lead is that of the line's signature, or else of its own words.
	lead.Lead
	Score float64
	line  string
}

const (
	maxTallies = 300
	// suspectsKept leaves some over after wrappers and what passing runs print are dropped.
	suspectsKept = 24
	stackLines   = 40
	// quietly is the standing that a suspect loses by not being logged as an error.
	quietly = 4
	// quietOdds is what it loses of its score, which counts among a run's suspects.
	quietOdds = 1.5
)

// loud matches a line that was logged as an error.
var loud = regexp.MustCompile(`^.{0,60}?(?:level=(?:error|fatal)|\b(?:ERROR|FATAL|FAILED|FAIL)\b|ERRO\[|FATA\[|\b(?:[eE]rror|[fF]atal|panic)(?: from server.*)?: )|^F\d{4} `)

// klogError is not loud: controllers log such lines while all is well.
var klogError = regexp.MustCompile(`^\s*E\d{4} \d\d:`)

func isError(line string) bool { return loud.MatchString(line) || klogError.MatchString(line) }

// controllerLine matches a later line of an operator's condition as the installer prints it.
var controllerLine = regexp.MustCompile(`^level=\w+ msg=\w+(?:Degraded|Available): `)

func newStretch(step string) *Stretch {
	return &Stretch{Step: step, byKey: map[string]*tally{}, ranker: suspect.New()}
}

func (s *Stretch) add(l *Log, block []byte, firstLine int) {
	defer beside(func() { s.ranker.Add(block, firstLine) })() // it costs as much as all the rest
	s.Printed.Add(block)
	s.lastLine = firstLine + lineCount(block)
	s.end = append(s.end, l.lastLines(block, s.lastLine, endLines)()...)
	s.end = s.end[max(0, len(s.end)-endLines):]
	finding.ScanBlock(l.catalogue, l.scope, block, firstLine, func(line *finding.Line) {
		s.operator = cmp.Or(lead.Operator(line.Text), s.operator)
		best, ok := finding.Best(l.catalogue, line.Hits)
		if !ok || best.Signature.Role == signatures.Wrapper {
			return
		}
		key := finding.OfHit(best)
		t := s.byKey[key]
		if t == nil {
			if len(s.tallies) == maxTallies {
				return
			}
			t = new(tally)
			s.byKey[key], s.tallies = t, append(s.tallies, t)
		}
		count := t.lead.Count + 1
		if isLoud := t.loud || loud.MatchString(line.Text); count == 1 || isLoud != t.loud {
			p := line.WithContext()
			p.Line = l.sourceLine(p.Line)
			t.lead, _ = lead.FromHits(l.catalogue, line.Hits, p, func() []finding.Passage { return l.locate(line.Following(stackLines)) })
			t.line, t.loud = line.Text, isLoud
			if t.lead.About == "" && controllerLine.MatchString(line.Text) {
				t.lead.About = s.operator
			}
		}
		t.lead.Count, t.lastLine = count, line.Line
	})
}

// beside starts work on another core and returns a function that waits for it. A
// panic in work comes out of that function, where the caller's recovery sees it.
func beside(work func()) (wait func()) {
	done := make(chan any, 1)
	go func() {
		defer func() { done <- recover() }()
		work()
	}()
	return func() {
		if p := <-done; p != nil {
			panic(p)
		}
	}
}

func (s *Stretch) finish(l *Log) {
	l.settle(finding.Passage{})
	s.inRun = l.scope.Job != "" || s.Step != ""
	for _, line := range s.ranker.Best(suspectsKept) {
		p := finding.Passage{File: l.scope.File, Line: l.sourceLine(line.Number), Text: finding.Decode([]byte(line.Text))}
		if found, ok := Judge(l.catalogue, l.scope, line, p); ok {
			s.suspects = append(s.suspects, found)
		}
	}
	// Whatever the ranking makes of it, a step's last error is worth a look.
	for i, p := range slices.Backward(s.end) {
		if !s.inRun || !isError(p.Text) || slices.ContainsFunc(s.suspects, func(have Suspect) bool { return have.line == p.Text }) {
			continue
		}
		line := suspect.Line{Alarming: true, Score: s.lowestScore()}
		if found, ok := Judge(l.catalogue, l.scope, line, finding.InContext(s.end, i)); ok && finding.NamesAnything(p.Text) {
			s.suspects = append(s.suspects, found)
			break
		}
	}
	s.ranker, s.byKey, s.end = nil, nil, nil
}

func (s *Stretch) lowestScore() float64 {
	if len(s.suspects) == 0 {
		return 0
	}
	return s.suspects[len(s.suspects)-1].Score
}

// Judge returns the suspect that a ranked line is, given as p. It returns false
// for a line that is known to be noise or to pass on another error.
func Judge(c *signatures.Catalogue, scope signatures.Scope, line suspect.Line, p finding.Passage) (Suspect, bool) {
	for _, before := range line.Before {
		p.Before = append(p.Before, before.Text)
	}
	for _, after := range line.After {
		p.After = append(p.After, after.Text)
	}
	hits := finding.Applying(c.Match(p.Text), scope)
	l, known := lead.FromHits(c, hits, p, nil)
	if !known {
		if len(hits) > 0 || finding.Message(p.Text) == "" {
			return Suspect{}, false
		}
		l = lead.FromMessage(p)
		l.Guess = true
		if focus := min(line.Focus, len(p.Text)-1); focus > 0 {
			l.Evidence[0] = p.Quote(focus, focus+1)
		}
	}
	if slices.Contains(identity(l), signatures.FunctionCapture) {
		l.Guess = true // without its stack it would pass for another crash than its tally's
	}
	l.Standing = lead.Background
	score := line.Score
	if isLoud := isError(p.Text); (line.Alarming || isLoud) && (!line.Wrapper || finding.NamesAnything(p.Text)) {
		l.Standing = lead.Logged
		if !isLoud {
			l.Standing, score = l.Standing-quietly, score-quietOdds
		}
	}
	return Suspect{Lead: l, Score: score, line: p.Text}, true
}

func identity(l lead.Lead) []string {
	if l.Signature == nil {
		return nil
	}
	return l.Signature.Identity
}
