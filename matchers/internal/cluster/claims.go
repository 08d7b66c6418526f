package cluster

import (
	"path"
	"strings"
)

// Claims reports whether the file at path is one of a cluster's own records.
func Claims(p string) bool {
	base := path.Base(p)
	if strings.HasSuffix(base, ".xml") {
		return false
	}
	for _, mark := range []string{"/cluster-scoped-resources/", "/namespaces/", "/host_service_logs/", "/gather-extra/artifacts/", "/log-bundle-", "-sha256-", "must-gather.tar"} {
		if strings.Contains("/"+p, mark) {
			return true
		}
	}
	return strings.HasPrefix(base, "e2e-events") || strings.HasPrefix(base, "e2e-timelines_spyglass")
}
