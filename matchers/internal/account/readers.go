package account

import (
	"sync"

	"github.com/prow-lookout/lookout/matchers/scan"
)

// readers lists the formats of logs. JUnit files are read by ReadJUnit.
var readers = []reader{
	{"ci-operator", ciOperatorRules},
	{"Prow", prowRules},
	{"GitHub Actions", actionsRules},
	{"CI", otherCIRules},
	{"openshift-tests", originRules},
	{"aggregator", aggregatorRules},
	{"Ginkgo", ginkgoRules},
	{"go test", goTestRules},
	{"Go", goCrashRules},
	{"pytest", pytestRules},
	{"Python", pythonRules},
	{"Mocha", mochaRules},
	{"Jest", jestRules},
	{"tests", otherTestRules},
	{"linter", linterRules},
	{"make", makeRules},
	{"build", buildToolRules},
	{"image build", imageBuildRules},
	{"Ansible", ansibleRules},
	{"installer", installerRules},
	{"operators", conditionRules},
	{"logger", fatalRules},
	{"systemd", systemdRules},
	{"shell", shellRules},
}

// A reader reads one tool's format.
type reader struct {
	tool  string
	rules []rule
}

// A rule says what to do at a line that matches its pattern. The line is decoded,
// and has lost what a CI system put before it.
//
// Lines are found by the pattern's literal text before they are decoded. So a
// pattern needs a literal that is rare in logs, and that no colour divides.
type rule struct {
	pattern string
	read    func(at *cursor)
}

// A ruleSet is the rules of all readers, to be found in one pass.
type ruleSet struct {
	*scan.Set
	rules []rule
	tools []string // by rule
}

var allRules = sync.OnceValue(func() *ruleSet {
	set := new(ruleSet)
	var patterns []string
	for _, r := range readers {
		for _, rule := range r.rules {
			set.rules = append(set.rules, rule)
			set.tools = append(set.tools, r.tool)
			patterns = append(patterns, rule.pattern)
		}
	}
	var err error
	if set.Set, err = scan.Compile(patterns); err != nil {
		panic(err) // the patterns are constants
	}
	return set
})
