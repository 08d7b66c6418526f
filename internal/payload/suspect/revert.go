package suspect

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prow-lookout/lookout/internal/payload/source"
)

var (
	revertWord = regexp.MustCompile(`(?i)\b(?:un-?)?revert(?:s|ing)?\b|\bre-?appl(?:y|ies)\b`)
	fixWord    = regexp.MustCompile(`(?i)\bfix(?:es|ed|up)?\b`)
	// issuePrefix matches the issues at the start of a title, or the words for having none.
	issuePrefix = regexp.MustCompile(`^(?:(?:[A-Z]+-\d+|(?i:no-(?:issue|jira)))[,: ]+)+`)
	pullNumber  = regexp.MustCompile(`(?:#|\bPR ?|/pull/)(\d+)\b`)
)

// Reverts reports whether the title of one pull request says that it reverts another.
// A revert of a revert brings the change back, and does not count.
func Reverts(later, earlier source.Pull) bool {
	isUndo := countReverts(later.Title) == countReverts(earlier.Title)+1
	title := strings.TrimSpace(issuePrefix.ReplaceAllString(earlier.Title, ""))
	quotesTitle := len(stems(title)) >= 2 && strings.Contains(later.Title, title)
	return isSibling(later, earlier) && isUndo && (cites(later, earlier) || quotesTitle)
}

func countReverts(title string) (n int) {
	for _, w := range revertWord.FindAllString(strings.ToLower(title), -1) {
		n++
		if !strings.HasPrefix(w, "revert") { // to unrevert or reapply is to revert twice
			n++
		}
	}
	return n
}

// Fixes reports whether the title of one pull request says that it fixes another: it has
// the word "fix", and the other's number or one of its issues.
func Fixes(later, earlier source.Pull) bool {
	sharesIssue := slices.ContainsFunc(later.Bugs, func(key string) bool { return slices.Contains(earlier.Bugs, key) })
	return isSibling(later, earlier) && fixWord.MatchString(later.Title) && (cites(later, earlier) || sharesIssue)
}

func isSibling(a, b source.Pull) bool { return a.Repo == b.Repo && a.Number != b.Number }

func cites(later, earlier source.Pull) bool {
	return slices.ContainsFunc(pullNumber.FindAllStringSubmatch(later.Title, -1), func(m []string) bool {
		return m[1] == strconv.Itoa(earlier.Number)
	})
}

// WithoutReverted leaves out each pull request that came together with its revert, and that revert.
func WithoutReverted(pulls []source.Pull) []source.Pull {
	cancelled := map[string]bool{}
	for _, revert := range pulls {
		if countReverts(revert.Title) == 0 {
			continue
		}
		for _, pull := range pulls {
			if !cancelled[pull.URL] && !cancelled[revert.URL] && Reverts(revert, pull) {
				cancelled[pull.URL] = true
				cancelled[revert.URL] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(pulls), func(p source.Pull) bool { return cancelled[p.URL] })
}
