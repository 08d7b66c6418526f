package report

import "time"

// An EventKind says what an Event records.
type EventKind string

// The kinds of event.
const (
	Cordon    EventKind = "cordon"
	Drain     EventKind = "drain"
	Reboot    EventKind = "reboot"
	NotReady  EventKind = "not-ready"
	Ready     EventKind = "ready"
	Condition EventKind = "condition" // an operator was Degraded or not Available
	Fault     EventKind = "fault"     // the cause, or the step or test that failed
)

// An Event is an instant or a span on a report's timeline.
type Event struct {
	Kind EventKind `json:"kind"`
	// Subject is KIND/NAME, as in "node/master-1" or "clusteroperator/etcd".
	Subject string    `json:"subject"`
	From    time.Time `json:"from"`
	// To is zero for an instant.
	To   time.Time `json:"to,omitzero"`
	Text string    `json:"text"`
	File string    `json:"file,omitempty"`
	Line int       `json:"line,omitempty"`
}
