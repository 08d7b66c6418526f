package cluster

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Claims reports whether the file at path is one of a cluster's own records.
func Claims(p string) bool {
	p = "/" + p
	if strings.HasSuffix(p, ".xml") || strings.Contains(p, "/gather-") && !strings.Contains(p, "/artifacts/") {
		return false
	}
	if slices.ContainsFunc(folders, func(folder string) bool { return strings.Contains(p, folder) }) {
		return true
	}
	s := sourceOf(p[1:])
	if s.format == plainLog {
		return s.pod+s.node != ""
	}
	return s.format != unused || slices.Contains(furniture, path.Base(p)) || path.Base(path.Dir(path.Dir(p))) == "nodes"
}

// folders mark the paths in a must-gather, gather-extra, a log bundle or an insights archive.
var folders = []string{
	"/namespaces/", "/cluster-scoped-resources/", "-sha256-", "must-gather.tar", "/inspect.local.",
	"/host_service_logs/", "/etcd_info/", "/static-pods/", "/network_logs/", "/audit_logs/", "/insights-data/",
	"/monitoring/prometheus/", "/monitoring/alert", "/ingress_controllers/", "/pod_network_connectivity_check/",
	"/sysinfo.tgz", "/machine_config_ondisk/", "/machine_config_termination_logs/", "/web_hooks/",
	"/gather-extra/artifacts/", "/oc_cmds/", "/log-bundle-", "/insights-20", "/config/clusteroperator/",
}

// furniture is what a must-gather holds beside its folders.
var furniture = []string{
	"version", "debug", "event-filter.html", "camgi.html", "gather.logs", "must-gather.logs",
	"aggregated-discovery-api.yaml", "aggregated-discovery-apis.yaml",
}

type format int

const (
	unused format = iota
	objects
	events
	intervals
	plainLog
	clock
	etcdHealth
	etcdAlarms
	alertRules
	serviceRecords
)

// A source is what a file's path says about it.
type source struct {
	path   string
	format format
	// kind is that of the objects in the file, for those that omit it.
	kind string
	// A container's log has a namespace, a pod and a container; a journal may have a node.
	namespace, pod, container, node string
	previous                        bool
	// bundled says that the file is in the log bundle of a failed install.
	bundled bool
}

// kinds maps the names that gathers give their files and folders to kinds.
var kinds = map[string]string{
	"clusteroperator": "ClusterOperator", "clusterversion": "ClusterVersion", "version": "ClusterVersion",
	"node": "Node", "pod": "Pod", "machine": "Machine", "machineconfigpool": "MachineConfigPool",
	"poddisruptionbudget": "PodDisruptionBudget", "pdb": "PodDisruptionBudget", "event": "Event",
	"kubeapiserver": "KubeAPIServer", "etcd": "Etcd",
	"kubecontrollermanager": "KubeControllerManager", "kubescheduler": "KubeScheduler",
}

// isRead reports whether the state rules read objects of this kind.
func isRead(kind string) bool {
	return kind != "Event" && kind != "" && kinds[strings.ToLower(kind)] == kind
}

var intervalFile = regexp.MustCompile(`^(?:e2e-events|e2e-timelines_spyglass|e2e-intervals_everything|intervals)[\w.-]*\.json$`)

func sourceOf(p string) source {
	s := source{path: p, bundled: strings.Contains(p, "log-bundle-")}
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
		s.format = clock
	case dir == "etcd_info" && base == "endpoint_health.json":
		s.format = etcdHealth
	case dir == "etcd_info" && base == "alarm_list.json":
		s.format = etcdAlarms
	case dir == "monitoring" && base == "alerts.json", dir == "prometheus" && base == "rules.json":
		s.format = alertRules
	case s.bundled && dir == "services" && ext == ".json":
		s.format = serviceRecords
	case ext == ".json" && intervalFile.MatchString(base):
		s.format = intervals
	case ext == ".log", strings.Contains(base, ".log."), base == "journal", base == "dmesg", strings.HasSuffix(base, "_logs_kubelet"):
		s.format = plainLog
		s.placeLog(parts, from)
	case ext == ".yaml", ext == ".json", slices.Contains(parts, "config") && (ext == "" || dir == "node"):
		if s.kind = kindOf(parts, from); s.kind == "Event" {
			s.format = events
		} else if s.kind != "" {
			s.format = objects
		}
	}
	return s
}

func (s *source) placeLog(parts []string, from func(int) string) {
	base := from(1)
	s.previous = strings.Contains(base, "previous")
	name := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(base, ".log"), "_previous"), "_current")
	i := slices.Index(parts, "namespaces")
	switch words := strings.Split(name, "_"); {
	case i >= 0 && len(parts) > i+5 && parts[i+2] == "pods": // must-gather
		s.namespace, s.pod, s.container = parts[i+1], parts[i+3], parts[i+4]
	case from(2) == "pods" && len(words) == 3: // gather-extra
		s.namespace, s.pod, s.container = words[0], words[1], words[2]
	case from(5) == "pod" && from(3) == "logs": // insights
		s.namespace, s.pod, s.container = from(4), from(2), name
	case from(3) == "nodes":
		s.node = from(2)
	case from(3) == "node" && from(2) == "logs":
		s.node = name
	case from(3) == "static-pods":
		s.namespace, s.container = "openshift-"+from(2), from(2)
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
	case from(4) == "config":
		return kind(from(3))
	case stem == "version" && from(2) != "config", from(1) != stem+".json" && from(2) != "config":
		return ""
	case strings.HasSuffix(stem, "s") || kinds[stem] != "Node" && kinds[stem] != "Pod" && kinds[stem] != "Event":
		return kind(stem)
	}
	return ""
}
