package ref_test

import (
	"testing"

	"github.com/prow-lookout/lookout/fetchers/ref"
)

func TestParsePayload(t *testing.T) {
	const (
		stream = "4.22.0-0.nightly"
		tag    = stream + "-2026-03-20-053450"
		site   = "https://amd64.ocp.releases.ci.openshift.org"
		page   = site + "/releasestream/" + stream + "/release/" + tag
	)
	for _, text := range []string{
		tag, " " + tag + "\r\n", "`" + tag + "`", "registry.ci.openshift.org/ocp/release:" + tag,
		page, page + "/", "<" + page + ">", page + "?from=4.21.3#changes",
		site + "/api/v1/releasestream/" + stream + "/release/" + tag,
		site + "/releasetag/" + tag,
		"quay.io/openshift-release-dev/ocp-release-nightly:" + tag,
		"https://sippy.example.com/sippy-ng/release/4.22/tags/" + tag + "/pull_requests",
		site + "/changelog?from=4.21.3&to=" + tag,
		"https://lookout.example.com/payloads/" + tag,
	} {
		if gotStream, gotTag, ok := ref.ParsePayload(text); !ok || gotStream != stream || gotTag != tag {
			t.Errorf("%q: got %q, %q, %v", text, gotStream, gotTag, ok)
		}
	}
	if s, name, ok := ref.ParsePayload(site + "/releasestream/4-stable/release/4.21.3"); !ok || s != "4-stable" ||
		name != "4.21.3" {
		t.Errorf("a published release: got %q, %q, %v", s, name, ok)
	}
	for _, text := range []string{
		"", "4.21.3", stream, tag + ".txt", "logs/" + tag, "upgrade to " + tag + " failed",
		site + "/releasestream/" + stream,
		site + "/releasestream/../release/" + tag,
		site + "/releasestream/" + stream + "/release/4.21.3%3Fformat=x",
		"gs://bucket/payloads/" + tag,
	} {
		if _, name, ok := ref.ParsePayload(text); ok {
			t.Errorf("%q is taken for %q", text, name)
		}
	}
}
