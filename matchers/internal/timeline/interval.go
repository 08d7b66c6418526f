package timeline

import (
	"regexp"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/object"
)

// An Interval is a record of origin's monitor.
type Interval struct {
	Span
	// Error says that its level is Error.
	Error bool
	// Keys holds those of the locator and the message's annotations.
	Keys    map[string]string
	Message object.Text
}

// ReadInterval returns the interval that v holds, in any of the three
// generations of the format, or nil if it is not about a node, an operator or a test.
func ReadInterval(v object.Value) *Interval {
	var locator, message, from, to, level object.Value
	for key, field := range v.Fields() {
		switch string(key) {
		case "locator":
			locator = field
		case "message":
			message = field
		case "from":
			from = field
		case "to":
			to = field
		case "level":
			level = field
		}
	}
	keys := map[string]string{}
	readWords(locator.String(), keys)
	readKeys(locator.Get("keys"), keys)
	if keys["pod"] != "" || keys["node"]+keys["clusteroperator"]+keys["e2e-test"] == "" {
		return nil
	}
	in := &Interval{Span: Span{from.Time(), to.Time()}, Error: level.String() == "Error", Keys: keys, Message: message.Text()}
	if in.To.Before(in.From) {
		in.To = in.From
	}
	if readWords(in.Message.S, keys); in.Message.S == "" {
		readKeys(message.Get("annotations"), keys)
		reason := message.Get("reason")
		if in.Message = message.Get("humanMessage").Text(); in.Message.S == "" {
			in.Message = reason.Text()
		}
		if s := reason.String(); s != "" {
			keys["reason"] = s
		}
	}
	return in
}

func readKeys(v object.Value, keys map[string]string) {
	for key, field := range v.Fields() {
		keys[string(key)] = field.String()
	}
}

// readWords reads the key/value words that s starts with. Their order has changed between releases.
func readWords(s string, keys map[string]string) {
	for word := range strings.FieldsSeq(s) {
		key, value, ok := strings.Cut(word, "/")
		if !ok {
			return
		}
		if keys[key] == "" {
			keys[key] = strings.TrimSuffix(value, ":")
		}
	}
}

var intervalText = regexp.MustCompile(`^\w{3} [ \d]\d [\d:.]+ (?:[-–—] (\d[\w.]*) +)?([EWI]) `)

// ParseInterval returns the interval that a line of the text form holds, or nil.
func ParseInterval(line object.Text, at time.Time) *Interval {
	m := intervalText.FindStringSubmatch(line.S)
	if m == nil {
		return nil
	}
	length, _ := time.ParseDuration(m[1]) // an instant has none
	in := &Interval{Span: Span{at, at.Add(length)}, Error: m[2] == "E", Keys: map[string]string{}, Message: line}
	readWords(line.S[len(m[0]):], in.Keys)
	return in
}

// Interval reads an interval of a monitor's file.
func (r *Records) Interval(in *Interval) {
	switch k := in.Keys; {
	case in.From.IsZero():
	case k["e2e-test"] != "":
		if in.Length() > 0 && (k["status"] == "Failed" || strings.Contains(in.Message.S, `finished As "Failed"`)) {
			r.Failures = append(r.Failures, in.Span)
		}
	case k["clusteroperator"] != "":
		if k["condition"] == "Degraded" || k["condition"] == "Available" {
			r.Changes = append(r.Changes, Change{
				Operator: k["clusteroperator"], Condition: k["condition"], Bad: IsBad(k["condition"], k["status"]),
				Span: in.Span, Quote: in.Message,
			})
		}
	case k["node"] != "" && k["pod"] == "":
		step := StepOf(k["reason"])
		if k["reason"] == "NodeUpdate" {
			step = StepOf(k["phase"])
		}
		if step != 0 {
			r.Marks = append(r.Marks, Mark{Step: step, Node: k["node"], At: in.From, Quote: in.Message, Until: in.To})
		}
		if in.Length() > time.Second && (step == Reboot || step == NotReady) {
			r.Marks = append(r.Marks, Mark{Step: Ready, Node: k["node"], At: in.To, Quote: in.Message})
		}
	}
}

// Quoted reads an interval that the failure of a test, or a paste, quotes.
func (r *Records) Quoted(in *Interval, test string) {
	known := len(r.Changes)
	r.Interval(in)
	switch {
	case !in.Error || strings.Contains(in.Message.S, "(exception: "):
	case len(r.Changes) > known:
		r.Changes[known].Blamed, r.Changes[known].Test = true, test
	default:
		r.Failures = append(r.Failures, in.Span)
	}
}
