package cluster_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/prow-lookout/lookout/internal/base/layout"
	"github.com/prow-lookout/lookout/matchers/internal/cluster"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/snapshot"
	"github.com/prow-lookout/lookout/report"
)

// TestOtherRecords reads what is not laid over a must-gather: log bundles,
// insights archives and interval files.
func TestOtherRecords(t *testing.T) {
	for _, name := range []string{
		"log-bundle", "log-bundle-service", "insights", "intervals-1", "intervals-2", "intervals-3",
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, small, gather{}, "testdata/records/"+name+".txtar")
			s.check(t, s.judge(t, s.files.names()))
		})
	}
}

func TestEarlierStatesInAGatherAreIgnored(t *testing.T) {
	_, insights := small.fixture(t, "testdata/records/insights.txtar")
	g := small.healthy(t)
	for name, text := range insights {
		g["insights-data/insights-operator/"+name] = text
	}
	if j := diagnose(g.collect(t, g.names()), cluster.Failure{}); j.Verdict != report.Healthy {
		t.Errorf("%s:\n%s", j.Verdict, describe(j.Causes))
	}
}

func TestMissingDataIsNeverHealthy(t *testing.T) {
	const list = "cluster-scoped-resources/config.openshift.io/clusteroperators.yaml"
	g := small.healthy(t)
	only := func(keep string) *snapshot.Collector {
		var names []string
		for _, name := range g.names() {
			if strings.Contains(name, keep) {
				names = append(names, name)
			}
		}
		return g.collect(t, names)
	}
	fails := func(c *snapshot.Collector, err error) *snapshot.Collector {
		if err == nil {
			t.Error("Add returned no error")
		}
		return c
	}
	cut, half, broken := only(""), only(""), only("")
	cut.Cut(layout.Of("must-gather.tar"))
	for name, c := range map[string]*snapshot.Collector{
		"nothing":            only("no such file"),
		"no operators":       only("namespaces/openshift-"),
		"archive cut short":  cut,
		"list cut short":     fails(half, half.Add(layout.Of(list), strings.NewReader(g[list][:len(g[list])/2]))),
		"list failed midway": fails(broken, broken.Add(layout.Of(list), iotest.ErrReader(errors.New("reset")))),
		"empty list":         gather{list: "items: []\nkind: List\n"}.collect(t, []string{list}),
	} {
		if j := diagnose(c, cluster.Failure{}); j.Verdict != report.Inconclusive {
			t.Errorf("%s: %s", name, j.Verdict)
		}
	}

	c := only("")
	c.Cut(layout.Of("must-gather.tar!/nodes/master-0/sysinfo.tgz"))
	if j := diagnose(c, cluster.Failure{}); j.Verdict != report.Healthy {
		t.Errorf("a node's damaged details made the verdict %s", j.Verdict)
	}
}

func TestTimelineStaysSmall(t *testing.T) {
	var events strings.Builder
	for node := range 200 {
		for minute, reason := range []string{"Cordon", "Drain", "Reboot", "NodeReady"} {
			fmt.Fprintf(&events,
				"---\ninvolvedObject:\n  kind: Node\n  name: worker-%d\nlastTimestamp: %s\nmessage: %s\nreason: %[3]s\n",
				node, small.at(fmt.Sprint(minute-10, "m")).Format("2006-01-02T15:04:05Z"), reason)
		}
	}
	s := load(t, small, small.healthy(t), "testdata/faults/master-down.txtar")
	s.files = s.files.with(gather{"namespaces/default/core/events.yaml": events.String()})
	j := s.judge(t, s.files.names())
	s.check(t, j)
	if n := len(j.Timeline); n < 20 || n > 32 {
		t.Errorf("the timeline has %d events", n)
	}
	for node := range 200 {
		name := fmt.Sprint("worker-", node)
		isShown := slices.ContainsFunc(j.Timeline, func(e report.Event) bool { return e.Subject == "node/"+name })
		if isShown == slices.Contains(j.NodesLeftOut, name) {
			t.Errorf("%s must be either on the timeline or left out; it is on it: %t", name, isShown)
		}
	}
}

// FuzzAdd reads any bytes as each kind of file, and as a paste and a test's failure.
func FuzzAdd(f *testing.F) {
	for _, fixture := range []string{
		"healthy", "faults/master-down", "faults/drain-blocked-by-budget", "faults/network-pod-panics",
		"faults/etcd-full", "records/log-bundle-service", "records/intervals-3",
	} {
		_, g := small.fixture(f, "testdata/"+fixture+".txtar")
		for name, text := range g {
			f.Add(name, text)
		}
	}
	for _, p := range pastes {
		f.Add("paste", p.text)
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		c := newCollector()
		_ = c.Add(layout.Of(name), strings.NewReader(text)) // an error is a fine answer
		addPaste(c, text)
		c.AddTest("test", "junit.xml", 1, text)
		j := diagnose(c, cluster.Failure{})
		if j.Verdict == report.Healthy && len(j.Causes) > 0 {
			t.Errorf("healthy with causes:\n%s", describe(j.Causes))
		}
		for _, cause := range j.Causes {
			if e := cause.Evidence[0]; e.Line > strings.Count(text, "\n")+1 {
				t.Errorf("line %d is cited", e.Line)
			}
		}
	})
}
