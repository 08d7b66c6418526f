// Package testname shortens the names of OpenShift's and Kubernetes' tests.
package testname

import (
	"cmp"
	"regexp"
	"strings"
)

// routingTags are the parts of a test's name that only say where and when it runs.
var routingTags = regexp.MustCompile(
	`\s*\[(?:(?:Suite|Skipped|apigroup|Monitor|Jira|Timeout|OCPFeatureGate|FeatureGate):[^\]]*` +
		`|Serial|Slow|Early|Late|Disruptive|(?:Node)?Conformance|invariant)\]`)

// Short returns a test's name without the tags that only say where and when it runs. Those change
// from one release to the next, and people leave them out.
func Short(name string) string {
	return cmp.Or(strings.TrimSpace(routingTags.ReplaceAllString(name, "")), name)
}
