package suspect

import (
	"testing"

	"github.com/prow-lookout/lookout/internal/payload/source"
)

func TestRevertsAndFixes(t *testing.T) {
	earlier := source.Pull{Repo: "example/dns", Number: 12, Title: "NO-ISSUE: Cache negative answers"}
	earlier.Bugs = []string{"DEMO-1"}
	for _, c := range []struct {
		title, repo, bug string
		reverts, fixes   bool
	}{
		{title: `Revert "Cache negative answers"`, reverts: true},
		{title: `DEMO-9: Revert #12 "DEMO-1: cache"`, reverts: true},
		{title: "revert PR 12", reverts: true},
		{title: "Revert #123"},
		{title: "Revert #12", repo: "example/console"},
		{title: `Revert "Revert "Cache negative answers""`},
		{title: `Reapply "Cache negative answers"`},
		{title: "Unrevert #12"},
		{title: "Fix the crash from #12", fixes: true},
		{title: "Fix the cache's size", bug: "DEMO-1", fixes: true},
		{title: "Fix the cache's size", bug: "DEMO-2"},
		{title: "Add a prefix to the cache", bug: "DEMO-1"},
	} {
		later := source.Pull{Repo: earlier.Repo, Number: 20, Title: c.title, Bugs: []string{c.bug}}
		if c.repo != "" {
			later.Repo = c.repo
		}
		if reverts, fixes := Reverts(later, earlier), Fixes(later, earlier); reverts != c.reverts || fixes != c.fixes {
			t.Errorf("%+v: reverts is %v, fixes is %v", c, reverts, fixes)
		}
	}
}

func TestAChangeThatCameWithItsRevertIsLeftOut(t *testing.T) {
	listed, _ := changelog([]pull{
		{repo: "dns", title: "Cache negative answers"},
		{repo: "dns", title: `Revert "Cache negative answers"`},
		{repo: "dns", title: `Revert "An older change"`},
	})
	if left := WithoutReverted(listed); len(left) != 1 || left[0].Number != 3 {
		t.Errorf("got %+v", left)
	}
}
