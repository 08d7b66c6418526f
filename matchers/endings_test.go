package matchers

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/prow-lookout/lookout/matchers/internal/re"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// work is enough ordinary output to make a text a whole log, and not an excerpt.
var work = strings.Repeat("building the next widget\n", 120)

const (
	diskFull  = "write /var/lib/etcd/wal: no space left on device"
	rateLimit = "toomanyrequests: You have reached your pull rate limit"
	wrongSize = "------------------------------\n• [FAILED] [0.1 seconds]\nRestore [It] keeps the size\n\n" +
		"  [FAILED] claim restored-1 has capacity 1Gi, want 2Gi\n  In [It] at: a.go:1\n------------------------------\n"
	stepEnds    = "error: failed to execute wrapped command: exit status 1\n"
	limitEnds   = `{"component":"entrypoint","level":"error","msg":"Process did not finish before 2h0m0s timeout"}` + "\n"
	makeFails   = "make: *** [Makefile:9: deploy] Error 1\n"
	chartBroken = "Error: chart shop has no template for its database\n"
)

// endings are logs that no signature explains, or that hold a known message which is not the cause.
var endings = map[string]struct{ log, title string }{
	"make":         {chartBroken + makeFails, "chart shop has no template for its database"},
	"a fatal line": {`E0301 10:00:00.000001       1 run.go:74] "command failed" err="the lease namespace shop is terminating"` + "\n", "the lease namespace shop is terminating"},
	"systemd": {"Mar 01 10:00:00 a till[9]: Error: the drawer /dev/drawer0 does not answer\n" +
		"Mar 01 10:00:00 a systemd[1]: till.service: Main process exited, code=exited, status=1/FAILURE\n",
		"does not answer"},
	"a linter": {"cart.go:3:9: ineffectual assignment to subtotal (ineffassign)\n1 issues:\n" + makeFails,
		"ineffectual assignment to subtotal"},
	"Terraform": {"level=error msg=Error: the boot image tarball was not found in its bucket\n" +
		"level=error msg=  on main.tf line 93\n" +
		"level=fatal msg=failed to create cluster: failed to apply Terraform: failed to complete the change\n",
		"boot image tarball"},
	"no verdict": {"ERROR: the widget catalogue cannot be parsed\n", "widget catalogue cannot be parsed"},

	"an info line about another operator": {
		"level=info msg=Cluster operator samples Progressing is False with Imported: " + rateLimit + "\n" +
			"level=error msg=Cluster operator dns Available is False with NoPods: the resolver pods have no upstream servers\n" +
			"level=error msg=failed to initialize the cluster: Cluster operator dns is not available\n", "no upstream servers"},
	"known words in a test's name": {"• [PASSED] [sig-node] survives " + diskFull + "\n" + wrongSize, "capacity 1Gi"},
	"an ignored task": {"TASK [probe] ***\nfatal: [a]: FAILED! => {\"msg\": \"" + diskFull + "\"}\n...ignoring\n" +
		"TASK [unpack] ***\nfatal: [a]: FAILED! => {\"msg\": \"the archive shop.tar has no manifest\"}\n",
		`Task "unpack" failed: the archive shop.tar has no manifest`},
	"an error that was retried": {"Error: " + rateLimit + "\nRetrying in 5 seconds\npulled\n" + chartBroken +
		makeFails, "no template"},
	"the last attempt gives no reason": {"Error: " + rateLimit + "\nRetrying in 5 seconds\n" + makeFails, "rate limit"},
	"an error that a test expects": {"=== RUN   TestFull\n    a_test.go:3: " + diskFull +
		"\n--- PASS: TestFull (0.1s)\n" + wrongSize, "capacity 1Gi"},
	"gathering after the failure": {chartBroken + "Collecting cluster logs\nerror: " + diskFull + "\n" + stepEnds,
		"no template"},
	"the installer's gathering": {"level=error msg=Attempted to gather ClusterOperator status after wait failure: " +
		rateLimit + "\nlevel=error msg=Bootstrap failed to complete\n", "Bootstrap"},
	"advice after the error": {"ERROR: the base image has no assemble script\n" +
		"ERROR: Suggested solution: set the scripts URL, or check the invalid label\n" + makeFails, "no assemble script"},
	"an error of an earlier command": {"[Pipeline] sh\nError: No such object: tools:latest\n[Pipeline] sh\n" +
		"Error in configuration:\n* unable to read client-cert for the lab context\nERROR: script returned exit code 1\n" +
		"Stage \"Test\" skipped due to earlier failure\n", "unable to read client-cert"},
	"a crash before what it broke": {"panic: the mirror plan has no entries\n\ngoroutine 1 [running]:\n" +
		"example.com/mirror.Copy(0x1)\n" + work + "error: the image shop cannot be opened\n" + makeFails,
		"mirror.Copy panicked"},
	"a crash with a long stack": {"panic: the till is not open yet\n\ngoroutine 1 [running]:\n" +
		strings.Repeat("main.sell()\n\t/src/main.go:9 +0x1\n", 200) + "FAIL\texample.com/shop\t0.1s\n",
		"the till is not open yet"},
	"what the time limit waited for": {
		strings.Repeat("gateway shop is not programmed yet: no address pool matches its class\n", 5) + limitEnds,
		"Timed out after 2h: gateway shop is not programmed yet",
	},
	"the time limit, while work goes on": {limitEnds, "did not finish before its 2h timeout"},
	"what broke before the time limit":   {wrongSize + "Summarizing 1 Failure:\n" + limitEnds, "capacity 1Gi"},
	"an unknown message beside a known symptom": {
		"level=error msg=Cluster operator authentication Available is False with A::B: WellKnownAvailable: The well-known endpoint is not yet available\n" +
			"level=error msg=ReadyIngressNodesAvailable: Authentication requires one schedulable node. Got 0 worker nodes\n" +
			"level=error msg=failed to initialize the cluster: Cluster operator authentication is not available\n",
		"requires one schedulable node"},
	"the operator that the others need": {
		"level=error msg=Cluster operator console Available is False with Route: the console route is not admitted by any router\n" +
			"level=error msg=Cluster operator ingress Available is False with Down: the default controller has no replicas on these nodes\n" +
			"level=error msg=failed to initialize the cluster: Cluster operators console, ingress are not available\n",
		"Operator ingress"},
	"the extension that never ended its list": {
		"Listing tests for \"till-tests-ext\"\nListing tests for \"shop-tests-ext\"\n" +
			"Listed 3 tests for \"shop-tests-ext\" in 1s\n" +
			"error: encountered errors while listing tests: invalid character 'W' looking for beginning of value\n",
		"till-tests-ext: A test extension"},
	"a traced retry that passes": {"+ podman pull shop\nError: " + rateLimit +
		"\n+ sleep 10\n+ podman pull shop\n+ break\n" +
		"+ ./check.sh\nthe version of the chart does not match its tag\n+ exit 1\n", "does not match its tag"},
	"an error that the script ignores": {"+ yq --version\nrun.sh: line 3: yq: command not found\n+ true\n+ oc apply\n" +
		"The Subscription shop is invalid: its source is missing\n+ exit 1\n", "source is missing"},
	"a rescued task": {"TASK [download] ***\nfatal: [a]: FAILED! => {\"msg\": \"" + diskFull +
		"\"}\nTASK [use the mirror] ***\nTASK [install] ***\n" +
		"fatal: [a]: FAILED! => {\"msg\": \"the package shop-1.2 is not available\"}\nPLAY RECAP ***\n" +
		"a : unreachable=0 failed=1 skipped=0 rescued=1\n", "shop-1.2"},
	"the error that Gomega wanted": {"  [FAILED] Expected\n      <string>: the write went through\n" +
		"  to contain substring\n      <string>: no space left on device\n", "the write went through"},
	"a value that Gomega cut short": {"  [FAILED] Expected\n      <[]v1.Pod | len:1, cap:1>: [\n" +
		"          {Name: \"a...\n\n" +
		"  Gomega truncated this representation as it exceeds 'format.MaxLength'.\n" +
		"  Consider having the object provide a custom 'GomegaStringer' representation\n" +
		"  or adjust the parameters in Gomega's 'format' package.\n\n" +
		"  Learn more here: https://onsi.github.io/gomega/#adjusting-output\n\n  to have length 5\n",
		"Expected to have length 5"},
	"the error that a test wanted": {"--- FAIL: TestFull (0.1s)\n" +
		"    a_test.go:3: expected error \"no space left on device\", got nil\n", "got nil"},
	"a suite's clean-up": {wrongSize + "[AfterSuite] [FAILED] [1.0 seconds]\n  [FAILED] dumping logs: " +
		diskFull + "\n  In [AfterSuite] at: a.go:2\n", "capacity 1Gi"},
	"a failure that lost its name": {"  [FAILED] claim restored-1 has capacity 1Gi, want 2Gi\n" + work, "capacity 1Gi"},
	"openshift-tests' trailer": {"fail [a.go:1]: Expected\n    <int>: 12\nto equal\n    <int>: 10\n" +
		"Ginkgo exit error 1: exit with code 1\n", "Expected 12 to equal 10"},
	"an error of two days before": {"E0613 08:00:00.000001 1 a.go:1] " + diskFull +
		"\nF0615 10:00:00.000001 1 a.go:2] unknown feature gate Widgets\n", "unknown feature gate"},
	"a race": {"=== RUN   TestCache\nWARNING: DATA RACE\n  example.com/cache.(*Cache).Set()\n" +
		"==========\n    testing.go:9: race detected during execution of test\n--- FAIL: TestCache (0.1s)\n",
		"data race in cache.(*Cache).Set"},
	"a compiler that is killed": {"example.com/shop: /go/pkg/tool/compile: signal: killed\n" + makeFails,
		"compile was killed"},
	"a diff of generated code": {"diff --git a/zz.go b/zz.go\n" +
		"+\t\treturn fmt.Errorf(\"failed to pull the image of the shop\")\n" + makeFails, "zz.go differs"},
	"a unit's own last words": {"Mar 01 10:00:00 a crio[9]: level=fatal msg=\"the runtime crun is not installed on this host\"\nMar 01 10:00:00 a systemd[1]: Failed to start Container Runtime Interface for OCI.\n", "crun is not installed"},
	"an operator in a table":  {"storage   4.20.0    False       False         True       40m     the driver config map has no key for its cloud\n" + stepEnds, "Operator storage is"},
	"a deeper message in an operator that needs another": {
		"level=error msg=Cluster operator authentication Available is False with NoNodes: Got 0 worker nodes, and none are schedulable for ingress pods\n" +
			"level=error msg=Cluster operator ingress Available is False with Down: Deployment does not have minimum availability\n" +
			"level=error msg=failed to initialize the cluster: Cluster operators authentication, ingress are not available\n",
		"Got 0 worker nodes"},
	"a command that a test ran": {"--- FAIL: TestStart (1s)\n" +
		"    start_test.go:9: Non-zero exit: shop start: exit status 70\n        starting the shop\n" +
		"        Error: the kubelet configuration has an unknown version\n", "unknown version"},
	"what pytest captured of a command": {"____ test_start ____\n" +
		"E   CalledProcessError: Command 'shop start' returned non-zero exit status 1.\n" +
		"---- Captured stderr call ----\n" + chartBroken + "==== 1 failed in 1.0s ====\n",
		`"test_start" failed: chart shop has no template`},
	"what a test's command printed long before": {chartBroken + work +
		"____ test_start ____\nE   CalledProcessError: Command 'shop start' returned non-zero exit status 1.\n" +
		"==== 1 failed in 1.0s ====\n", "no template"},
	"a row of Chainsaw's table": {"=== RUN   chainsaw/till\n" +
		"    sink.go:5: \b\b\b| 10:00:00 | till | open | ASSERT | ERROR | v1/Pod @ till\n" +
		"        === ERROR\n        no actual resource found\n--- FAIL: chainsaw/till (1s)\n",
		`"chainsaw/till" failed: no actual resource found`},
	"a formatter's diff": {"would reformat shop/till.py\n@@ -1,2 +1,2 @@\n" +
		" log.error(\"Failed: the drawer of the till is stuck\")\n-x=1\n+x = 1\n" +
		"1 file would be reformatted.\n", "shop/till.py is not formatted"},
	"the events of a pod that did not start": {"INFO[2025-03-01T10:00:00Z] Some steps failed:\n" +
		"  * could not run steps: step src failed: build didn't start running within 1h0m0s (phase: Pending):\n" +
		"* 2025-03-01T09:30:00Z 9x kubelet: the device plugin for widgets is not registered\n" +
		"* 2025-03-01T09:40:00Z 1x kubelet: failed to sync the token cache\n",
		"A CI pod did not start: the device plugin"},
	"a reason that needs the whole title": {"--- FAIL: TestTheShopOpensOnTimeEveryDayOfTheWeek (1s)\n" +
		"    a_test.go:3: Could not fill shelf \"shop/pears\" (6 of 9): the object is invalid, possibly due to the local settings\n",
		`Could not fill shelf "shop/pears": the object is invalid`},
	"rpmbuild": {"cp: cannot stat 'docs/till.1': No such file or directory\n" +
		"error: Bad exit status from /var/tmp/rpm-tmp.1 (%install)\n" + work, "cannot stat"},
	"a test that died with its program": {"started: 0/1/1 \"[sig-a] sells\"\npanic: the till is not open yet\n\n" +
		"goroutine 1 [running]:\nexample.com/shop.Sell(0x1)\n" +
		"fail [a.go:1]: test did not produce a result\nfailed: (1s) 2025-03-01T10:00:00 \"[sig-a] sells\"\n" + stepEnds,
		"shop.Sell panicked"},
}

func TestEndings(t *testing.T) {
	for name, tc := range endings {
		t.Run(name, func(t *testing.T) {
			files := tree{"build-log.txt": work + tc.log}
			for kind, run := range map[string]*report.Run{"a log": nil, "a run": failedRun("job")} {
				r := collect(t, run, files).Judge()
				c := top(t, r)
				if r.Verdict != report.Failed || c.Confidence == report.Low || !strings.Contains(c.Title, tc.title) {
					t.Errorf("as %s: %s, %s: %q, want %q", kind, r.Verdict, c.Confidence, c.Title, tc.title)
				}
				checkReport(t, r, files)
			}
		})
	}
}

func TestWhatPassedHasNoCauses(t *testing.T) {
	for name, log := range map[string]string{
		"an install": "level=error msg=Cluster operator dns Degraded is True with Slow: " + diskFull +
			"\nlevel=info msg=Install complete!\n",
		"go test":  "    a_test.go:3: " + diskFull + "\n--- PASS: TestFull (0.1s)\nPASS\nok  \texample.com/shop\t0.1s\n",
		"Ginkgo":   "Running Suite: Shop\nERROR: " + rateLimit + "\nSUCCESS! -- 3 Passed | 0 Failed\n",
		"a script": "+ curl shop\ncurl: (6) Could not resolve host: shop\n+ curl shop\n+ tar xf shop.tgz\n+ exit 0\n",
		"BuildKit": "#5 ERROR: failed to configure the cache importer\n#12 naming to example.com/shop done\n",
		"a restart": "till[1]: FATAL the drawer is stuck\n" +
			"systemd[1]: till.service: Scheduled restart job, restart counter is at 1.\nsystemd[1]: Started till.\n",
		"a retry": "ERROR: " + rateLimit + "\nmake: *** [pull] Error 1\nRetrying\n+ EXIT_VALUE=0\n",
	} {
		if r := judgeText(t, work+log); r.Verdict != report.Healthy || r.Top() != nil {
			t.Errorf("%s: %s, %+v", name, r.Verdict, r.Top())
		}
	}
	if r := judgeText(t, "ok  \texample.com/shop\t0.1s\n"+work+work); r.Verdict != report.Inconclusive {
		t.Errorf("a log that goes on long after its last pass is %s", r.Verdict)
	}
}

func TestDistractionsDoNotChangeTheFirstCause(t *testing.T) {
	t.Parallel()
	var examples []string
	for _, s := range catalogue(t).All() {
		for _, example := range s.Examples.Match {
			if s.Role == signatures.Cause || s.Role == signatures.Symptom {
				examples = append(examples, strings.ReplaceAll(example, "\n", " "))
			}
		}
	}
	distractions := []string{
		"=== RUN   TestOther\n    other_test.go:3: %s\n--- PASS: TestOther (0.1s)\nPASS\n",
		"started: 0/1/2 \"[sig-a] survives %[1]s\"\npassed: (1s) 2025-03-01T10:00:00 \"[sig-a] survives %[1]s\"\n",
		"I0301 10:00:00.000001       1 watch.go:9] %s\n",
		"level=info msg=%s\n",
		"ERROR: %s\nAttempt 1 failed, retrying\n",
	}
	failures := []string{wrongSize, chartBroken + makeFails, endings["a fatal line"].log, endings["an ignored task"].log}
	first := func(log string) string {
		return top(t, collect(t, failedRun("job"), tree{"build-log.txt": work + log}).Judge()).Fingerprint
	}
	// Each example is tried with each distraction, before one of the failures.
	random := rand.New(rand.NewPCG(1, 2))
	var want []string
	for _, failure := range failures {
		want = append(want, first(failure))
	}
	for _, example := range examples {
		for _, distraction := range distractions {
			added, i := fmt.Sprintf(distraction, example), random.IntN(len(failures))
			if got := first(added + failures[i]); got != want[i] {
				t.Errorf("%s leads in\n%s", got, added+failures[i])
			}
		}
	}
}

func TestOneErrorHasOneFingerprint(t *testing.T) {
	const reason = `the price list "summer" has no entry for pears`
	var want string
	for wrapper, text := range map[string]string{
		"bare": "Error: " + reason,
		"klog": `E0301 10:00:00.000001       1 run.go:74] "command failed" err="opening the shop: ` +
			strings.ReplaceAll(reason, `"`, `\"`) + `"`,
		"Gomega": "  [FAILED] Unexpected error:\n      <*fmt.wrapError | 0xc000123>: \n" +
			"      selling to pod till-5c8f7d9b4-x2k4q: " + reason + "\n  occurred\n",
		"testify": "--- FAIL: TestSell (0.1s)\n    a_test.go:9: \n        \tError:      \tReceived unexpected error:\n" +
			"        \t            \t" + reason + "\n",
		"a bug": "Since the update we see this:\n{code}\nlevel=fatal msg=\"" + reason + "\"\n{code}\nCan anyone help?",
	} {
		got := top(t, judgeText(t, text))
		if want == "" {
			want = got.Fingerprint
		}
		if got.Fingerprint != want || got.Generic {
			t.Errorf("%s: %+v, want %s", wrapper, got, want)
		}
	}
}

func TestABroadKindIsToldApartByItsSubject(t *testing.T) {
	of := func(host string) report.Cause {
		return top(t,
			judgeText(t, "Error: dial tcp: lookup "+host+" on 10.0.0.2:53: read udp 10.0.0.9:4000->10.0.0.2:53: i/o timeout"))
	}
	a, b := of("mirror.example.com"), of("vault.example.com")
	if a.Fingerprint == b.Fingerprint || !strings.Contains(a.Title, "mirror.example.com") {
		t.Errorf("two hosts: %q, %s and %s", a.Title, a.Fingerprint, b.Fingerprint)
	}
	if c := top(t, judgeText(t, "x509: certificate has expired or is not yet valid")); !c.Generic {
		t.Errorf("a kind with no subject may link bugs: %+v", c)
	}
}

func TestAStoredConditionFollowsItsCause(t *testing.T) {
	const line = "level=error msg=Cluster operator dns Available is False with NoPods: the resolver pods have no upstream servers"
	got, want := Fingerprint(catalogue(t), "operator-status-dump\n"+line), top(t, judgeText(t, line)).Fingerprint
	if got != want {
		t.Errorf("the stored cause comes back as %s, and a new one is %s", got, want)
	}
}

func TestExplain(t *testing.T) {
	facts := collect(t, nil, tree{"log": work + endings["an error that was retried"].log})
	if ranking := facts.Judge().Ranking; ranking != nil {
		t.Errorf("unasked: %+v", ranking)
	}
	status := map[string]string{}
	for _, row := range facts.Explain().Ranking {
		status[row.Signature] += row.Status
	}
	if !strings.HasPrefix(status[""], "first cause") ||
		!strings.Contains(status["registry-rate-limit"], "attempt that was followed by another") {
		t.Errorf("statuses %q", status)
	}
}

func TestEveryPatternCompiles(t *testing.T) {
	if err := re.Check(); err != nil {
		t.Error(err)
	}
}
