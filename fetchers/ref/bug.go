package ref

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
)

// ErrNoBug is the error of ParseBug.
var ErrNoBug = errors.New("not a Jira, Bugzilla or GitHub issue")

// A Tracker is a kind of bug tracker.
type Tracker string

// The trackers.
const (
	Jira     Tracker = "jira"
	Bugzilla Tracker = "bugzilla"
	GitHub   Tracker = "github"
)

// A Bug refers to one issue of a tracker.
type Bug struct {
	Tracker Tracker `json:"tracker"`
	// ID is "OCPBUGS-123" for Jira, "123" for Bugzilla and "org/repo#123" for GitHub.
	ID string `json:"id"`
	// Host is that of the link, and empty for a bare key. It tells whether the
	// configured site is meant, and is never contacted.
	Host string `json:"host,omitempty"`
}

// String returns a key or link that ParseBug turns back into b.
func (b Bug) String() string {
	switch {
	case b.Host == "" && b.Tracker == Bugzilla:
		return "rhbz#" + b.ID
	case b.Host == "":
		return b.ID
	case b.Tracker == Jira:
		return "https://" + b.Host + "/browse/" + b.ID
	case b.Tracker == Bugzilla:
		return "https://" + b.Host + "/show_bug.cgi?id=" + b.ID
	}
	return "https://" + b.Host + "/" + strings.Replace(b.ID, "#", "/issues/", 1)
}

var (
	jiraKey     = regexp.MustCompile(`^[A-Z][A-Z0-9_]+-[1-9]\d*$`)
	bugzillaKey = regexp.MustCompile(`^(?i:(?:rh)?bz[ #:-]*|bug[ #]+)([1-9]\d*):?$`)
	githubKey   = regexp.MustCompile(`^[A-Za-z0-9][\w-]*/\.?[\w-][\w.-]*#[1-9]\d*$`)
)

// ParseBug parses a link to a bug or its key: OCPBUGS-123, rhbz#123 or org/repo#123.
func ParseBug(s string) (Bug, error) {
	s = strings.TrimSpace(s)
	if m := bugzillaKey.FindStringSubmatch(s); m != nil {
		return Bug{Tracker: Bugzilla, ID: m[1]}, nil
	}
	switch {
	case jiraKey.MatchString(s):
		return Bug{Tracker: Jira, ID: s}, nil
	case githubKey.MatchString(s):
		return Bug{Tracker: GitHub, ID: s}, nil
	}
	u, err := parseLink(s)
	if err != nil || u.Scheme == "gs" {
		return Bug{}, ErrNoBug
	}
	parts := segments(u.Path)
	var parent, last string
	if n := len(parts); n > 0 {
		parent, last = parts[max(n-2, 0)], parts[n-1]
	}
	if parent != "browse" && parent != "issues" {
		parent = ""
	}
	if key := strings.ToUpper(cmp.Or(u.Query().Get("selectedIssue"), last)); jiraKey.MatchString(key) &&
		(parent != "" || u.Query().Has("selectedIssue")) {
		return Bug{Jira, key, u.Host}, nil
	}
	switch {
	case last == "show_bug.cgi" && IsBuildID(u.Query().Get("id")):
		return Bug{Bugzilla, u.Query().Get("id"), u.Host}, nil
	case strings.HasPrefix(u.Host, "bugzilla.") && len(parts) == 1 && IsBuildID(last):
		return Bug{Bugzilla, last, u.Host}, nil
	case len(parts) == 4 && parent == "issues":
		if id := parts[0] + "/" + parts[1] + "#" + last; githubKey.MatchString(id) {
			return Bug{GitHub, id, strings.TrimPrefix(u.Host, "www.")}, nil
		}
	}
	return Bug{}, ErrNoBug
}
