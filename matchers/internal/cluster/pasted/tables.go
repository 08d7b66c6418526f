package pasted

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/cluster/text"
	"github.com/prow-lookout/lookout/matchers/internal/object"
)

const (
	truth        = `(True|False|Unknown)\s+`
	age          = `\d+[smhdy](?:\d+[smhd])?`
	describeTime = `\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d [+-]\d{4}`
)

// The rows of "oc get" and "oc describe". None relies on columns or on line ends.
var (
	operatorRow  = regexp.MustCompile(`\b([a-z][a-z0-9-]+) +(?:\d+\.\d\S* +)?` + truth + truth + truth + `(` + age + `)\b *`)
	versionRow   = regexp.MustCompile(`\bversion +\d+\.\d\S* +True +True +` + age + ` +(Working towards .*)`)
	poolRow      = regexp.MustCompile(`\b([a-z][a-z0-9-]+) +(?:rendered-\S+ +)?` + truth + truth + truth + `\d+ +\d+ +\d+ +\d+`)
	nodeRow      = regexp.MustCompile(`\b([a-z][\w.-]+) +(Ready|NotReady)(,SchedulingDisabled)? +([a-z,<>-]+) +` + age + ` +v\d\S*`)
	nodeReadyRow = regexp.MustCompile(`\bReady +` + truth + describeTime + ` +(` + describeTime + `) +(\w+) +(.*)`)
	containerRow = regexp.MustCompile(`(?s)\bState: +(\w+)\s+(?:(Reason: +(\w+))|Started: [^\n]{0,40}?)\s+Last State: +Terminated\s+(Reason: +\w+)\s+` +
		`(?:Message: +(.*?)\s+)?Exit Code: +\d+.{0,300}?Restart Count: +(\d+)`)
	containerHint = regexp.MustCompile(`\b([a-z][\w-]+):\s+Container ID:`)
	podHint       = regexp.MustCompile(`(?m)^Name: +(\S+)|\boc describe pods?[ /]([a-z]\S+)`)
)

// readTables returns the objects that oc's tables and descriptions show.
func (p *Text) readTables() []fragment {
	found := p.readOperatorRows()
	t := p.source
	each := func(re *regexp.Regexp, needs string, read func(group func(int) object.Text, at int) *object.Object) {
		if !strings.Contains(t.S, needs) {
			return
		}
		for _, m := range re.FindAllStringSubmatchIndex(t.S, -1) {
			group := func(n int) object.Text { return t.Slice(max(m[2*n], 0), max(m[2*n+1], 0)) }
			found = append(found, fragment{read(group, m[0]), m[0]})
		}
	}
	each(poolRow, "True", func(group func(int) object.Text, _ int) *object.Object {
		return &object.Object{Kind: "MachineConfigPool", Name: group(1).S, Conditions: []object.Condition{{Type: "Degraded", Status: group(4).S, Message: group(0)}}}
	})
	each(versionRow, "Working towards", func(group func(int) object.Text, _ int) *object.Object {
		return &object.Object{Kind: "ClusterVersion", Name: "version", Conditions: []object.Condition{{Type: "Progressing", Status: "True", Message: group(1)}}}
	})
	each(nodeRow, "Ready", func(group func(int) object.Text, _ int) *object.Object {
		ready := object.Condition{Type: "Ready", Status: "True", Message: group(0)}
		if group(2).S == "NotReady" {
			ready.Status = "False"
		}
		roles := group(4).S
		node := &object.Node{Master: strings.Contains(roles, "master") || strings.Contains(roles, "control-plane"), Cordon: group(3)}
		return &object.Object{Kind: "Node", Name: group(1).S, Node: node, Conditions: []object.Condition{ready}}
	})
	each(nodeReadyRow, "LastHeartbeatTime", func(group func(int) object.Text, at int) *object.Object {
		since, _ := time.Parse(time.RFC1123Z, group(2).S) // zero for a day that does not exist
		ready := object.Condition{Type: "Ready", Status: group(1).S, Since: since.UTC(), Reason: group(3).S, Message: text.First(group(4), group(3))}
		return &object.Object{Kind: "Node", Name: p.hint(nameHint, at), Node: &object.Node{}, Conditions: []object.Condition{ready}}
	})
	each(containerRow, "Last State:", func(group func(int) object.Text, at int) *object.Object {
		restarts, _ := strconv.Atoi(group(6).S) // 0 if it overflows
		c := object.Container{
			Name: p.hint(containerHint, at), Ready: group(1).S == "Running", Restarts: restarts, Waiting: group(3).S, Why: group(2),
			Exit: object.Exit{Reason: group(4), Message: group(5)},
		}
		if group(1).S != "Waiting" {
			c.Waiting = ""
		}
		return &object.Object{Kind: "Pod", Name: p.hint(podHint, at), Pod: &object.Pod{Containers: []object.Container{c}}}
	})
	return found
}

// readOperatorRows reads "oc get clusteroperators", whose last column is a message of any length.
func (p *Text) readOperatorRows() []fragment {
	t := p.source
	if !strings.Contains(t.S, "True") && !strings.Contains(t.S, "False") {
		return nil
	}
	var found []fragment
	rows, inRows := operatorRow.FindAllStringSubmatchIndex(t.S, -1), 0
	for i, m := range rows {
		end := len(t.S)
		if i+1 < len(rows) {
			end = rows[i+1][0]
		}
		message, _, _ := strings.Cut(t.S[m[1]:end], "\n")
		said := t.Slice(m[1], m[1]+len(strings.TrimSpace(message)))
		if strings.Trim(said.S, ". ") == "" {
			said = t.Slice(m[0], m[1])
		}
		o := &object.Object{Kind: "ClusterOperator", Name: t.S[m[2]:m[3]]}
		held, _ := time.ParseDuration(t.S[m[10]:m[11]]) // zero for days and years
		for n, kind := range []string{"Available", "Progressing", "Degraded"} {
			o.Conditions = append(o.Conditions, object.Condition{Type: kind, Status: t.S[m[4+2*n]:m[5+2*n]], Message: said, Age: held})
		}
		found, inRows = append(found, fragment{o, m[0]}), inRows+len(alnumOnly(t.S[m[0]:m[1]]+message))
	}
	// What is left beside the rows may be their heading and the command that printed them.
	const heading = len("oc get clusteroperators NAME VERSION AVAILABLE PROGRESSING DEGRADED SINCE MESSAGE")
	p.StateOnly = len(rows) > 0 && len(alnumOnly(t.S))-inRows <= heading
	return found
}
