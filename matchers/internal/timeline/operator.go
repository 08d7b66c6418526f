package timeline

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/object"
)

// A Change records that an operator became Degraded or unavailable, or stopped being so.
type Change struct {
	Operator string
	// Condition is "Degraded" or "Available".
	Condition string
	Bad       bool
	// Span ends where it starts unless the record says how long the state lasted.
	Span
	Quote object.Text
	// Blamed says that a failed test, or whoever pasted it, gave this as the failure.
	Blamed bool
	// Test names that test.
	Test string
}

// CompareChanges orders changes by time, and totally.
func CompareChanges(a, b Change) int {
	return cmp.Or(a.From.Compare(b.From), b.To.Compare(a.To), cmp.Compare(a.Operator, b.Operator), cmp.Compare(a.Condition, b.Condition),
		object.Compare(a.Quote, b.Quote), cmp.Compare(a.Test, b.Test))
}

// IsBad reports whether an operator's condition with this status means trouble.
func IsBad(condition, status string) bool {
	return condition == "Degraded" && status == "True" || condition == "Available" && status == "False"
}

const transitionPattern = `Status for clusteroperator/(\S+) changed: .*(?:Degraded|Available) changed from `

var (
	transitionLine = regexp.MustCompile(`Status for clusteroperator/(\S+) changed: `)
	transition     = regexp.MustCompile(`^(Degraded|Available) changed from \w+ to (\w+)`)
)

// transition reads library-go's summary of a change of status.
func (r *Records) transition(text object.Text, at time.Time) (found bool) {
	for _, condition := range []string{"Degraded", "Available"} {
		i := strings.Index(text.S, condition+" changed from ")
		if i < 0 {
			continue
		}
		operator, m := transitionLine.FindStringSubmatch(text.S[:i]), transition.FindStringSubmatch(text.S[i:])
		if operator == nil || m == nil {
			continue
		}
		quote, _, _ := strings.Cut(text.S[i:], `"),`)
		r.Changes = append(r.Changes, Change{
			Operator: operator[1], Condition: condition, Bad: IsBad(condition, m[2]),
			Span: Span{at, at}, Quote: text.Slice(i, i+len(quote)),
		})
		found = true
	}
	return found
}

// An Outage is a time that an operator was Degraded or unavailable. It is its
// best record, with the span that all of them give.
type Outage struct {
	Change
	// Open says that no end was recorded.
	Open bool
}

// Outages joins changes, whose years are resolved, into outages in order of their start.
func Outages(changes []Change) []*Outage {
	var all []*Outage
	latest := map[[2]string]*Outage{}
	for _, c := range slices.SortedFunc(slices.Values(changes), CompareChanges) {
		key := [2]string{c.Operator, c.Condition}
		o := latest[key]
		running := o != nil && (o.Open && c.From.Sub(o.From) < longestGap || c.From.Before(o.To) || c.From.Sub(o.From) < 2*time.Second)
		switch {
		case c.Bad && running:
			o.join(c)
		case c.Bad:
			o = &Outage{Change: c, Open: c.Length() == 0}
			latest[key], all = o, append(all, o)
		case running && o.Open:
			o.To, o.Open = c.From, false
		}
	}
	return all
}

func (o *Outage) join(c Change) {
	switch lasted := c.Length() > 0; {
	case c.Blamed && lasted && (!o.Blamed || o.Open):
		o.Change, o.Open = c, false
	case c.Blamed && !o.Blamed:
		o.Quote, o.Blamed, o.Test = c.Quote, true, c.Test
	case lasted && o.Open:
		o.To, o.Open = c.To, false
	}
}

// settling is how long after a node is back its pods may take to be ready and
// their operator to notice.
const settling = 3 * time.Minute

// Covering returns the absences that overlap s, provided that they account for
// it: s began during one of them, and they fill at least half of it.
func Covering(s Span, absences []*Absence) []*Absence {
	var found []*Absence
	var covered time.Duration
	upTo := s.From
	for _, a := range absences {
		away := a.Widen(0, settling)
		if !away.Overlaps(s) {
			continue
		}
		if len(found) == 0 && !away.Widen(lag, 0).Holds(s.From) {
			return nil
		}
		from := slices.MaxFunc([]time.Time{upTo, away.From}, time.Time.Compare)
		if to := slices.MinFunc([]time.Time{s.To, away.To}, time.Time.Compare); to.After(from) {
			covered, upTo = covered+to.Sub(from), to
		}
		found = append(found, a)
	}
	if covered < s.Length()/2 {
		return nil
	}
	return found
}
