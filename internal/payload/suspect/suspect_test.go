package suspect

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/prow-lookout/lookout/internal/payload/source"
	"github.com/prow-lookout/lookout/internal/testing/releasetest"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

var library = sync.OnceValues(func() (*signatures.Library, error) { return signatures.Open("") })

// A pull is a pull request of a test. Its image has the name of its repository.
type pull struct {
	repo, title string
	files       []source.File
}

func adding(path string, lines ...string) []source.File {
	return []source.File{{Path: path, Patch: releasetest.Adds("sync", 40, lines...)}}
}

// bystanders are in every changelog.
var bystanders = []pull{
	{"console", "Sort the list of routes", adding("frontend/routes.tsx", `return sortBy(routes, "host")`)},
	{"cluster-samples-operator", "Update the Ruby templates", adding("assets/ruby.json", `"tag": "3.3"`)},
	{"oauth-proxy", "Log the cookie's age", adding("cookie.go", `log.Printf("cookie is %s old", age)`)},
}

// rankAll numbers the pull requests from 1, and ranks them among the bystanders.
func rankAll(t *testing.T, failed *report.Report, isRepeated bool, pulls ...pull) []Suspect {
	t.Helper()
	listed, diffs := changelog(slices.Concat(pulls, bystanders))
	slices.Reverse(listed) // so that a tie never favours the first
	return newRanker(t, listed, diffs).Rank([]*report.Report{failed}, isRepeated)
}

func changelog(pulls []pull) (listed []source.Pull, diffs map[string]*source.Diff) {
	diffs = map[string]*source.Diff{}
	for i, p := range pulls {
		link := fmt.Sprintf("https://github.com/example/%s/pull/%d", p.repo, i+1)
		listed = append(listed, source.Pull{
			URL: link, Repo: "example/" + p.repo, Number: i + 1, Title: p.title, Images: []string{p.repo},
		})
		diffs[link] = &source.Diff{Files: p.files}
	}
	return listed, diffs
}

func newRanker(t *testing.T, pulls []source.Pull, diffs map[string]*source.Diff) *Ranker {
	t.Helper()
	lib, err := library()
	if err != nil {
		t.Fatal(err)
	}
	return NewRanker(pulls, diffs, lib.Catalogue())
}

// failure returns a run on AWS whose cause quotes a message, with the lines after it.
func failure(component, message string, after ...string) *report.Report {
	return &report.Report{
		Run: &report.Run{Job: "periodic-4.22-e2e-aws-ovn", Phase: report.Testing},
		Causes: []report.Cause{{
			Component: component, Confidence: report.Medium,
			Evidence: []report.Evidence{{Text: message, After: after}},
		}},
	}
}

func failedTest(name string) *report.Report {
	r := failure("", "timed out")
	r.FailedTests = []report.Test{{Name: name, Message: "timed out"}}
	return r
}

func crashIn(function, file string) *report.Report {
	return failure("", "panic: runtime error: index out of range [0] with length 0",
		"github.com/example/oc/pkg/mirror.(*Plan)."+function+"(0xc000112000)",
		"\t/go/src/github.com/example/oc/pkg/mirror/"+file+" +0x1d")
}

const quotaError = "cannot reserve the snapshot quota of volume group a1"

var addsQuotaError = adding("pkg/quota.go", `return fmt.Errorf("cannot reserve the snapshot quota of volume group %s")`)

// In each case the first pull request is the culprit, and the second is like it but for the evidence.
func TestEachKindOfEvidence(t *testing.T) {
	tidy, gates := adding("pkg/tidy.go", "i++"), adding("manifests/featureGate-Default.yaml", "- enabled")
	for name, c := range map[string]struct {
		failed         *report.Report
		culprit, other pull
		why            string
		confidence     report.Confidence
	}{
		"the operator": {failure("dns", "is Degraded"),
			pull{"cluster-dns-operator", "Tidy", tidy}, pull{"cluster-etcd-operator", "Tidy", tidy},
			"It is in dns, which the failure names.", report.Low},
		"the namespace": {failure("", "pod is not ready in openshift-monitoring"),
			pull{"cluster-monitoring-operator", "Tidy", tidy}, pull{"cluster-etcd-operator", "Tidy", tidy},
			"It is in openshift-monitoring, which the failure names.", report.Low},
		"the test's owner": {failedTest("[sig-storage] should work"),
			pull{"aws-ebs-csi-driver", "Tidy", tidy}, pull{"cluster-etcd-operator", "Tidy", tidy},
			`which owns the failed test "should work"`, report.Low},
		"a feature gate": {failedTest("[OCPFeatureGate:VolumeShadow] should work"),
			pull{"api", "Promote VolumeShadow", tidy}, pull{"api", "Promote RouteWeights", tidy},
			"It changes the feature gate VolumeShadow, on which the failed test depends", report.Medium},
		"a feature gate's words": {failure("", "pod/volume-shadow-7d9c6b8f5d-x2k4q is not ready"),
			pull{"api", "Promote VolumeShadow", gates}, pull{"api", "Promote RouteWeights", gates},
			"It changes the feature gate VolumeShadow, whose words are in the failure", report.Low},
		"a resource's definition": {failure("", `proxies.config.openshift.io "cluster" is invalid`),
			pull{"api", "Tidy", adding("crds/0000_03_config-operator_01_proxies-Default.crd.yaml", "maxLength: 5")},
			pull{"api", "Tidy", adding("crds/0000_03_config-operator_01_images-Default.crd.yaml", "maxLength: 5")},
			"It changes the definition of proxies, which the failure names", report.Low},
		"the operator and not what it deploys": {failure("", "pods/openshift-router-operator_main.log: timed out"),
			pull{"router-operator", "Tidy", tidy}, pull{"router", "Tidy", tidy},
			"It is in openshift-router-operator, which the failure names.", report.Low},
		"the platform": {failure("storage", "is Degraded"),
			pull{"cluster-storage-operator", "Tidy for AWS", tidy}, pull{"cluster-storage-operator", "Tidy", tidy},
			"it is about AWS, and only such jobs show this", report.Low},
		"a function of the stack": {crashIn("sync", "other.go:900"),
			pull{"oc", "Tidy", adding("pkg/mirror/plan.go", "first := all[0]")}, pull{"oc", "Tidy", tidy},
			"it changes sync, in the stack of the crash, at pkg/mirror/plan.go:40", report.Medium},
		"a removed line of the stack": {crashIn("Run", "plan.go:42"),
			pull{"oc", "Tidy", []source.File{{Path: "pkg/mirror/plan.go", Patch: "@@ -90,1 +41,0 @@\n-check(all)"}}},
			pull{"oc", "Tidy", tidy}, "It changes pkg/mirror/plan.go:90, near line 42, in the stack of the crash", report.High},
		"a line of the stack": {crashIn("Run", "plan.go:42"),
			pull{"oc", "Tidy", adding("pkg/mirror/plan.go", "first := all[0]")}, pull{"oc", "Tidy", tidy},
			"It changes pkg/mirror/plan.go:40, near line 42, in the stack of the crash", report.High},
		"the test's name": {failedTest("[sig-storage] Volumes keep their labels after a resize"),
			pull{"origin", "More tests", adding("test/extended/a.go", `g.It("keep their labels after a resize", func() {`)},
			pull{"origin", "More tests", adding("test/extended/b.go", `g.It("can be cloned", func() {`)},
			`It adds the failed test's name, "keep their labels after a resize", at test/extended/a.go:40`, report.Medium},
		"the error's words": {failure("storage", quotaError),
			pull{"cluster-storage-operator", "Tidy", addsQuotaError}, pull{"cluster-storage-operator", "Tidy", tidy},
			`It adds the error's words, "cannot reserve the snapshot quota of volume group", at pkg/quota.go:40`, report.High},
		"an object's name": {failure("", `secret "shadow-copy-token" not found`),
			pull{"driver", "Tidy", adding("assets/pod.yaml", "secretName: shadow-copy-token")}, pull{"driver", "Tidy", tidy},
			`It adds a line with the failure's "shadow-copy-token" at assets/pod.yaml:40`, report.Low},
		"the title": {failure("storage", quotaError),
			pull{"cluster-storage-operator", "Enforce snapshot quotas", nil}, pull{"cluster-storage-operator", "Tidy", nil},
			`its title shares "snapshot" and "quotas" with the failure`, report.Medium},
	} {
		t.Run(name, func(t *testing.T) {
			ranked := rankAll(t, c.failed, true, c.culprit, c.other)
			if first := ranked[0]; first.Number != 1 || !strings.Contains(first.Why, c.why) || first.Confidence != c.confidence {
				t.Errorf("first is %s (%s, %.1f): %s", first.Name(), first.Confidence, first.Points, first.Why)
			}
			for _, s := range ranked[1:] {
				if s.Confidence != "" && (s.Number > 2 || s.Confidence != report.Low) {
					t.Errorf("%s is blamed (%s): %s", s.Name(), s.Confidence, s.Why)
				}
			}
		})
	}
}

func TestTheLinkIsToTheLine(t *testing.T) {
	got := rankAll(t, failure("storage", quotaError), true, pull{"cluster-storage-operator", "Tidy", addsQuotaError})
	// The anchor is the output of: printf pkg/quota.go | sha256sum
	const want = "https://github.com/example/cluster-storage-operator/pull/1/files" +
		"#diff-2227e3844b237862d5974c5b89f14068866f0d45bf79e88480d93d4cab7855e1R40"
	if got[0].LineURL != want {
		t.Errorf("got %s", got[0].LineURL)
	}
}

func TestWhatCountsLess(t *testing.T) {
	line := `return fmt.Errorf("cannot reserve the snapshot quota of volume group %s")`
	for name, p := range map[string]pull{
		"a vendored file":  {files: adding("vendor/example.com/lib/quota.go", line)},
		"a generated file": {files: adding("pkg/zz_generated.quota.go", line)},
		"a unit test":      {files: adding("pkg/quota_test.go", line)},
		"a document":       {files: adding("docs/quota.md", line)},
		"browser code":     {files: adding("frontend/quota.tsx", line)},
		"a comment":        {files: adding("pkg/quota.go", "// "+line)},
		"a removed line":   {files: []source.File{{Path: "pkg/quota.go", Patch: "@@ -4,1 +4,0 @@\n-" + line}}},
		"a moved line": {files: []source.File{
			{Path: "pkg/quota.go", Patch: "@@ -4,1 +4,1 @@\n-" + line + "\n+\t" + line}}},
		"an edited line": {files: []source.File{
			{Path: "pkg/quota.go", Patch: "@@ -4,1 +4,1 @@\n-" + line + "\n+" + line + " //nolint"}}},
		"a revert":         {title: "Revert #5", files: addsQuotaError},
		"another platform": {title: "Tidy for vSphere", files: addsQuotaError},
	} {
		p.repo = "cluster-storage-operator"
		if got := rankAll(t, failure("storage", quotaError), true, p)[0]; got.Confidence == report.High {
			t.Errorf("%s is blamed with %.1f points: %s", name, got.Points, got.Why)
		}
	}
}

func TestAHugeDiffSharesANameByChance(t *testing.T) {
	lines := []string{"secretName: shadow-copy-token"}
	small := pull{"driver", "Tidy", adding("assets/a.yaml", lines...)}
	for i := range 10_000 {
		lines = append(lines, fmt.Sprintf("row%d: x", i))
	}
	huge := pull{"plugin", "Tidy", adding("assets/b.yaml", lines...)}
	got := rankAll(t, failure("", `secret "shadow-copy-token" not found`), true, small, huge)
	if got[0].Number != 1 || got[0].Points < 2*got[1].Points {
		t.Errorf("%s has %.1f points, and %s %.1f", got[0].Name(), got[0].Points, got[1].Name(), got[1].Points)
	}
}

func TestHighNeedsProofAndNoRival(t *testing.T) {
	failed := failure("storage", quotaError)
	culprit := pull{"cluster-storage-operator", "Enforce snapshot quotas", addsQuotaError}
	for name, ranked := range map[string][]Suspect{
		"one run may be a flake": rankAll(t, failed, false, culprit),
		"two are alike":          rankAll(t, failed, true, culprit, culprit),
		"there is no diff":       rankAll(t, failed, true, pull{culprit.repo, "Reserve the snapshot quota of volumes", nil}),
	} {
		if got := ranked[0]; got.Confidence != report.Medium {
			t.Errorf("%s: %q with %.1f points", name, got.Confidence, got.Points)
		}
	}
}

func TestARepositoryThatIsNamedForAVariantCountsOnce(t *testing.T) {
	failed := failure("hypershift", "timed out")
	failed.Run.Job = "periodic-hypershift-e2e"
	if got := rankAll(t, failed, true, pull{"hypershift", "Tidy", nil})[0]; got.Confidence != report.Low {
		t.Errorf("%q: %s", got.Confidence, got.Why)
	}
}

func TestWhatIsNoClue(t *testing.T) {
	corrected := failure("", "exit status 1")
	corrected.Causes[0].Title = "the shadow-copy-token is missing"
	corrected.Causes[0].Correction = &report.Correction{}
	for name, failed := range map[string]*report.Report{
		"a person's correction":     corrected,
		"many operators at once":    failure("dns, storage, etcd, ingress", "are not available"),
		"the name of a host":        failure("", "shadow-10-0-4-18.copy.token is down"),
		"the words of a job's name": failure("", "e2e-aws-ovn failed"),
	} {
		p := pull{"cluster-storage-operator", "Tidy ovn", adding("a.yaml", "name: shadow-copy-token", "job: e2e-aws-ovn")}
		if got := rankAll(t, failed, true, p)[0]; got.Confidence != "" {
			t.Errorf("%s: %s", name, got.Why)
		}
	}
}

func TestTheOrderOfTheChangelogChangesNoSuspect(t *testing.T) {
	listed, diffs := changelog(append([]pull{
		{"cluster-storage-operator", "Enforce snapshot quotas", addsQuotaError},
		{"csi-operator", "Rename the volume group", adding("assets/group.yaml", "name: volume-group")},
	}, bystanders...))
	rank := func() map[int]string {
		described := map[int]string{}
		for _, s := range newRanker(t, listed, diffs).Rank([]*report.Report{failure("storage", quotaError)}, true) {
			described[s.Number] = fmt.Sprintf("%.6f %s %s %s", s.Points, s.Confidence, s.Why, s.LineURL)
		}
		return described
	}
	want, random := rank(), rand.New(rand.NewPCG(1, 2))
	for range 20 {
		random.Shuffle(len(listed), func(i, j int) { listed[i], listed[j] = listed[j], listed[i] })
		if diff := cmp.Diff(want, rank()); diff != "" {
			t.Fatal(diff)
		}
	}
}

func FuzzRank(f *testing.F) {
	f.Add(quotaError, "Enforce snapshot quotas", addsQuotaError[0].Patch)
	f.Add("[sig-x] \"\" panic: a.go:1", "", "\n@@ -1 +1 @@\n\\ No newline at end of file\n+")
	f.Fuzz(func(t *testing.T, message, title, patch string) {
		failed := failure("storage", message, message)
		failed.FailedTests = []report.Test{{Name: message}}
		p := pull{"cluster-storage-operator", title, []source.File{{Path: "pkg/a.go", Patch: patch}}}
		for _, s := range rankAll(t, failed, true, p) {
			if s.Confidence != "" && !strings.HasPrefix(s.Why, "It") {
				t.Errorf("%s has no reason: %q", s.Name(), s.Why)
			}
		}
	})
}
