package page

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/prow-lookout/lookout/report"
)

func TestTimeline(t *testing.T) {
	at := func(minutes int) time.Time { return time.Date(2026, 7, 13, 10, minutes, 0, 0, time.UTC) }
	got := draw(&report.Report{Timeline: []report.Event{
		{Kind: report.Fault, Subject: "step/e2e", From: at(40), Text: "failed"},
		{Kind: report.Condition, Subject: "clusteroperator/etcd", From: at(0), To: at(0).Add(time.Second), Text: "Degraded"},
		{Kind: report.Reboot, Subject: "node/a", From: at(20), To: at(25), Text: "rebooted"},
		{Kind: report.Cordon, Subject: "node/a", From: at(20), To: at(40), Text: "cordoned"},
		{Kind: report.Ready, Subject: "node/undated"},
	}})
	// Forty minutes and a margin of one on each side.
	want := []lane{
		{"node", "a", "a", false, []mark{{report.Cordon, "50.00%", "47.62%", "10:20:00 cordoned (20m)"},
			{report.Reboot, "50.00%", "11.90%", "10:20:00 rebooted (5m)"}}},
		{"operator", "etcd", "etcd", false, []mark{{report.Condition, "2.38%", "0.40%", "10:00:00 Degraded (1s)"}}},
		{"step", "e2e", "e2e", true, []mark{{report.Fault, "97.62%", "", "10:40:00 failed"}}},
	}
	if diff := cmp.Diff(want, got.Lanes); diff != "" {
		t.Errorf("lanes (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]tick{{"26.19%", "10:10"}, {"50.00%", "10:20"}, {"73.81%", "10:30"}}, got.Ticks); diff != "" {
		t.Errorf("ticks (-want +got):\n%s", diff)
	}
}

func TestTimelineOfManyNodesOverYears(t *testing.T) {
	var events []report.Event
	for i := range 100 {
		events = append(events, report.Event{Kind: report.Reboot, Subject: fmt.Sprint("node/", i),
			From: time.Date(2020, time.Month(i), 1, 0, 0, 0, 0, time.UTC)})
	}
	got := draw(&report.Report{Timeline: events})
	if len(got.Lanes) > maxNodeLanes || len(got.Lanes)+len(got.NodesLeftOut) != 100 || len(got.Ticks) > maxTicks {
		t.Errorf("%d lanes, %d left out, %d ticks", len(got.Lanes), len(got.NodesLeftOut), len(got.Ticks))
	}
}

func TestNodesLabelsTellThemApart(t *testing.T) {
	for names, want := range map[string]string{
		"ci-op-x7-ab1-master-0 ci-op-x7-ab1-worker-east-1a-k2":         "master-0 worker-east-1a-k2",
		"ci-op-x7-ab1-worker-a-k2 ci-op-x7-ab1-worker-a-p9":            "worker-a-k2 worker-a-p9",
		"ip-10-0-1-7.ec2.internal ip-10-0-1-71.us-east-2.ec2.internal": "ip-10-0-1-7 ip-10-0-1-71",
		"blue-master-0 green-master-0":                                 "blue-master-0 green-master-0",
		"node.blue.example.com node.green.example.com":                 "node.blue.example.com node.green.example.com",
		"10.0.0.1 10.0.0.2":                                            "10.0.0.1 10.0.0.2",
	} {
		var nodes []lane
		for name := range strings.FieldsSeq(names) {
			nodes = append(nodes, newLane("node/"+name, nil))
		}
		labelNodes(nodes)
		if got := nodes[0].Label + " " + nodes[1].Label; got != want {
			t.Errorf("%s: got %s, want %s", names, got, want)
		}
	}
}
