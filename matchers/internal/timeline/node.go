package timeline

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/object"
)

// A Step is something that happens to a node. They are in the order of an update.
type Step int

// The steps.
const (
	Cordon Step = iota + 1
	Drain
	Reboot
	NotReady
	Ready
	Uncordon
)

// A Mark records a step.
type Mark struct {
	Step Step
	// Node is empty if the record does not name it.
	Node  string
	At    time.Time
	Quote object.Text
	// Until is zero unless the record says how long the step went on.
	Until time.Time
}

// CompareMarks orders marks by time, and totally.
func CompareMarks(a, b Mark) int {
	return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Step, b.Step), cmp.Compare(a.Node, b.Node), object.Compare(a.Quote, b.Quote),
		a.Until.Compare(b.Until))
}

// StepOf returns the step that an event with this reason records, or 0.
func StepOf(reason string) Step {
	switch reason {
	case "Cordon", "NodeNotSchedulable":
		return Cordon
	case "Drain":
		return Drain
	case "Reboot":
		return Reboot
	case "NodeNotReady", "NotReady", "Rebooted":
		return NotReady
	case "NodeReady", "Ready":
		return Ready
	case "Uncordon", "NodeSchedulable":
		return Uncordon
	}
	return 0
}

// wording is how the machine-config daemon and controller log each step.
var wording = []struct {
	step    Step
	pattern string
}{
	{Cordon, `Node has been successfully cordoned`},
	{Cordon, `node (\S+): cordon succeeded`},
	{Drain, `Update prepared; (?:beginning|requesting cordon and) drain`},
	{Drain, `node (\S+): initiating drain`},
	{Reboot, `initiating reboot: Node will reboot`},
	{NotReady, `node (\S+): Reporting unready: node \S+ is reporting (?:NotReady|OutOfDisk)`},
	{Uncordon, `node (\S+): Completed update to rendered-`},
	{Uncordon, `node (\S+): uncordon succeeded`},
	{Uncordon, `ompleted update for config rendered-`},
}

// Patterns returns patterns, one of which matches every log line that Log reads something in.
func Patterns() []string {
	patterns := []string{transitionPattern}
	for _, w := range wording {
		patterns = append(patterns, w.pattern)
	}
	return patterns
}

var stepLines = func() (compiled []*regexp.Regexp) {
	for _, w := range wording {
		compiled = append(compiled, regexp.MustCompile(w.pattern))
	}
	return compiled
}()

// Records are what has been read of nodes' and operators' doings, in no order.
type Records struct {
	Marks   []Mark
	Changes []Change
	// Failures are the times of failed tests and of the errors that they quote.
	Failures []Span
}

// Log reads a decoded log line that was written at the given time, on the given node if that is known.
func (r *Records) Log(line object.Text, at time.Time, node string) {
	if at.IsZero() || r.transition(line, at) {
		return
	}
	for i, re := range stepLines {
		if m := re.FindStringSubmatch(line.S); m != nil {
			if len(m) > 1 {
				node = m[1]
			} else if h := journalHeader.FindStringSubmatch(line.S); h != nil {
				node = h[1]
			}
			r.Marks = append(r.Marks, Mark{Step: wording[i].step, Node: node, At: at, Quote: line})
			return
		}
	}
}

// Wanted reports whether Event reads something in an event with this reason.
func Wanted(reason string) bool { return reason == "OperatorStatusChanged" || StepOf(reason) != 0 }

// Event reads a Kubernetes event. Of one that was repeated only the first and last time are known.
func (r *Records) Event(e *object.Event) {
	for _, at := range slices.Compact([]time.Time{e.First, e.Last}) {
		if step := StepOf(e.Reason); e.Kind == "Node" && step != 0 && !at.IsZero() {
			r.Marks = append(r.Marks, Mark{Step: step, Node: e.Name, At: at, Quote: e.Message})
		} else if !at.IsZero() {
			r.transition(e.Message, at)
		}
	}
}

// An Absence is a time that a node was out of service.
type Absence struct {
	Node string
	Span
	// Planned says that it began with a cordon, a drain or an announced reboot.
	Planned bool
	// Open says that no end was recorded, so that To is an estimate.
	Open bool
	// Marks holds the first record of each step.
	Marks []Mark
	// until is the latest time at which a step is known to have gone on.
	until time.Time
}

// Mark returns the record of a step, if there is one.
func (a *Absence) Mark(step Step) (Mark, bool) {
	i := slices.IndexFunc(a.Marks, func(m Mark) bool { return m.Step == step })
	if i < 0 {
		return Mark{}, false
	}
	return a.Marks[i], true
}

const (
	// usualReboot is how long a node is taken to be away after its last record.
	usualReboot = 5 * time.Minute
	// lag is how late a second source may record the same step.
	lag = time.Minute
	// longestGap is the longest silence within one absence.
	longestGap = 3 * time.Hour
)

// Absences joins marks, whose years are resolved, into absences in order of their start.
func Absences(marks []Mark) []*Absence {
	var all []*Absence
	latest := map[string]*Absence{}
	for _, m := range slices.SortedFunc(slices.Values(marks), CompareMarks) {
		host := Host(m.Node)
		if a := latest[host]; a != nil && a.takes(m) {
			a.add(m)
		} else if m.Step < Ready {
			a = &Absence{Node: m.Node, Span: Span{From: m.At}, Planned: m.Step < NotReady, Open: true}
			a.add(m)
			latest[host], all = a, append(all, a)
		}
	}
	for i, a := range all {
		if !a.Open {
			continue
		}
		last := a.To
		a.To = last.Add(usualReboot)
		// A pool moves on to its next node only when this one is back.
		for _, next := range all[i+1:] {
			if a.Planned && next.Planned && next.From.After(last) && next.From.Before(a.To) && IsMaster(a.Node) && IsMaster(next.Node) {
				a.To = next.From
			}
		}
		if Dated(a.until) && a.until.After(a.To) {
			a.To = a.until
		}
	}
	return all
}

func (a *Absence) takes(m Mark) bool {
	if !a.Open {
		return m.At.Sub(a.To) < lag && m.Step >= NotReady
	}
	reboot, rebooted := a.Mark(Reboot)
	again := m.Step == Cordon && rebooted && m.At.Sub(reboot.At) > 2*usualReboot
	return m.At.Sub(a.To) < longestGap && !again && (a.Planned || m.Step >= NotReady)
}

func (a *Absence) add(m Mark) {
	if len(m.Node) > len(a.Node) {
		a.Node = m.Node
	}
	if _, seen := a.Mark(m.Step); !seen {
		a.Marks = append(a.Marks, m)
	}
	if m.Until.After(a.until) {
		a.until = m.Until
	}
	if a.Open || m.Step >= Ready {
		a.To = m.At
	}
	a.Open = a.Open && m.Step < Ready
}

// Host returns a node's name without its domain, as a journal writes it. A name that is an address stays whole.
func Host(node string) string {
	if host, _, _ := strings.Cut(node, "."); strings.Trim(host, "0123456789") != "" {
		return host
	}
	return node
}

// IsMaster guesses from a node's name that it is of the control plane.
func IsMaster(node string) bool {
	return strings.Contains(node, "master") || strings.Contains(node, "control-plane")
}
