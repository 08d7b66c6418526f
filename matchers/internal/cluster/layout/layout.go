// Package layout tells from a file's path what it holds, in a must-gather,
// gather-extra, a log bundle, an insights archive or a dump of a cluster.
package layout

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// IsGatherFile reports whether the file at path is one of a cluster's own records.
func IsGatherFile(p string) bool {
	p = "/" + p
	if strings.HasSuffix(p, ".xml") || strings.Contains(p, "/gather-") && !strings.Contains(p, "/artifacts/") {
		return false
	}
	if slices.ContainsFunc(folders, func(folder string) bool { return strings.Contains(p, folder) }) {
		return true
	}
	s := Of(p[1:])
	if s.Format == Log {
		return s.Pod+s.Node != ""
	}
	return s.Format != Unused || slices.Contains(ignoredFiles, path.Base(p)) || path.Base(path.Dir(path.Dir(p))) == "nodes"
}

// folders mark the paths in a must-gather, gather-extra, a log bundle or an insights archive.
var folders = []string{
	"/namespaces/", "/cluster-scoped-resources/", "-sha256-", "must-gather.tar", "/inspect.local.",
	"/host_service_logs/", "/etcd_info/", "/static-pods/", "/network_logs/", "/audit_logs/", "/insights-data/",
	"/monitoring/prometheus/", "/monitoring/alert", "/ingress_controllers/", "/pod_network_connectivity_check/",
	"/sysinfo.tgz", "/machine_config_ondisk/", "/machine_config_termination_logs/", "/web_hooks/",
	"/gather-extra/artifacts/", "/oc_cmds/", "/log-bundle-", "/insights-20", "/config/clusteroperator/", "/cluster-resources/",
}

// ignoredFiles are what a must-gather holds beside its folders.
var ignoredFiles = []string{
	"version", "debug", "event-filter.html", "camgi.html", "gather.logs", "must-gather.logs",
	"aggregated-discovery-api.yaml", "aggregated-discovery-apis.yaml",
}

// A Format is the kind of content that a file has.
type Format int

// The formats.
const (
	Unused Format = iota
	Objects
	Events
	Intervals
	Log
	Clock
	EtcdHealth
	EtcdAlarms
	AlertRules
	ServiceRecords
)

// A Source is what a file's path says about it.
type Source struct {
	Path   string
	Format Format
	// Kind is that of the objects in the file, for those that omit it.
	Kind string
	// A container's log has a namespace, a pod and perhaps a container; a journal may have a node.
	Namespace, Pod, Container, Node string
	// Previous says that the log may be of a run of the container that has ended.
	Previous bool
	// Bundled says that the file is in the log bundle of a failed install.
	Bundled bool
}

// kinds maps the names that gathers give their files and folders to kinds.
var kinds = map[string]string{
	"clusteroperator": "ClusterOperator", "clusterversion": "ClusterVersion", "version": "ClusterVersion",
	"node": "Node", "pod": "Pod", "machine": "Machine", "machineconfigpool": "MachineConfigPool",
	"poddisruptionbudget": "PodDisruptionBudget", "pdb": "PodDisruptionBudget", "event": "Event",
	"kubeapiserver": "KubeAPIServer", "etcd": "Etcd",
	"kubecontrollermanager": "KubeControllerManager", "kubescheduler": "KubeScheduler",
}

// IsRead reports whether the state rules read objects of this kind.
func IsRead(kind string) bool {
	return kind != "Event" && kind != "" && kinds[strings.ToLower(kind)] == kind
}

var intervalFile = regexp.MustCompile(`^(?:e2e-events|e2e-timelines_spyglass|e2e-intervals_everything|intervals)[\w.-]*\.json$`)

// Of returns what a path says about its file.
func Of(p string) Source {
	s := Source{Path: p, Bundled: strings.Contains(p, "log-bundle-")}
	parts := strings.Split(strings.TrimSuffix(p, ".gz"), "/")
	// from returns the nth part from the end.
	from := func(n int) string {
		if n > len(parts) {
			return ""
		}
		return parts[len(parts)-n]
	}
	base, dir := from(1), from(2)
	ext := path.Ext(base)
	switch {
	case slices.Contains(parts, "insights-data"), slices.Contains(parts, "rendered-assets"), slices.Contains(parts, "audit_logs"):
		// Earlier states, manifests and requests: none says how the cluster is now.
	case base == "timestamp":
		s.Format = Clock
	case dir == "etcd_info" && base == "endpoint_health.json":
		s.Format = EtcdHealth
	case dir == "etcd_info" && base == "alarm_list.json":
		s.Format = EtcdAlarms
	case dir == "monitoring" && base == "alerts.json", dir == "prometheus" && base == "rules.json":
		s.Format = AlertRules
	case s.Bundled && dir == "services" && ext == ".json":
		s.Format = ServiceRecords
	case ext == ".json" && intervalFile.MatchString(base):
		s.Format = Intervals
	case ext == ".log", strings.Contains(base, ".log."), base == "journal", base == "dmesg", base == "logs.txt", strings.HasSuffix(base, "_logs_kubelet"):
		s.Format = Log
		s.placeLog(parts, from)
	case ext == ".yaml", ext == ".json", slices.Contains(parts, "config") && (ext == "" || dir == "node"):
		if s.Kind = kindOf(parts, from); s.Kind == "Event" {
			s.Format = Events
		} else if s.Kind != "" {
			s.Format = Objects
		}
	}
	return s
}

func (s *Source) placeLog(parts []string, from func(int) string) {
	base := from(1)
	s.Previous = strings.Contains(base, "previous")
	name := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(base, ".log"), "_previous"), "_current")
	i := slices.Index(parts, "namespaces")
	switch words := strings.Split(name, "_"); {
	case i >= 0 && len(parts) > i+5 && parts[i+2] == "pods": // must-gather
		s.Namespace, s.Pod, s.Container = parts[i+1], parts[i+3], parts[i+4]
	case from(2) == "pods" && len(words) == 3: // gather-extra
		s.Namespace, s.Pod, s.Container = words[0], words[1], words[2]
	case from(5) == "pod" && from(3) == "logs": // insights
		s.Namespace, s.Pod, s.Container = from(4), from(2), name
	case from(5) == "pods" && from(4) == "logs": // a support bundle
		s.Namespace, s.Pod, s.Container = from(3), from(2), strings.TrimSuffix(name, "-previous")
	case base == "logs.txt" && from(3) != "": // kubectl cluster-info dump, which has only the latest run
		s.Namespace, s.Pod, s.Previous = from(3), from(2), true
	case from(3) == "nodes":
		s.Node = from(2)
	case from(3) == "node" && from(2) == "logs":
		s.Node = name
	case from(3) == "static-pods":
		s.Namespace, s.Container = "openshift-"+from(2), from(2)
	}
}

// kindOf returns the kind of the objects in a file, if it is one that the state rules read.
func kindOf(parts []string, from func(int) string) string {
	kind := func(name string) string { return kinds[strings.TrimSuffix(name, "s")] }
	stem, _, _ := strings.Cut(from(1), ".")
	gathered := slices.Contains(parts, "namespaces") || slices.Contains(parts, "cluster-scoped-resources")
	switch {
	case gathered && from(3) == "pods":
		return "Pod"
	case gathered && strings.Contains(from(2), ".") && stem == "nodes", gathered && from(3) == "config.openshift.io" && from(2) == "nodes":
		return "" // another kind of that name
	case gathered && (from(2) == "core" || strings.Contains(from(2), ".") || from(2) == "policy"):
		return kind(stem)
	case gathered, from(3) == "operator.openshift.io":
		return kind(from(2))
	case from(3) == "config" || from(2) == "events": // insights
		return kind(from(2))
	case from(3) == "cluster-resources": // a support bundle
		return kind(from(2))
	case from(4) == "config":
		return kind(from(3))
	case stem == "version" && from(2) != "config", from(1) != stem+".json" && from(2) != "config":
		return ""
	case strings.HasSuffix(stem, "s") || kinds[stem] != "Node" && kinds[stem] != "Pod" && kinds[stem] != "Event":
		return kind(stem)
	}
	return ""
}

// IsDetail reports whether p is inside a gather, and neither holds nor is among its objects.
func IsDetail(p string) bool {
	return slices.ContainsFunc([]string{"/nodes/", "/network_logs/", "/insights-data/", "/audit_logs/", "/monitoring/"},
		func(folder string) bool { return strings.Contains("/"+p, folder) })
}
