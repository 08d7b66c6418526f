// Package payloadtag reads the names of release payloads, and the links to them.
package payloadtag

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Tag names one payload of a release stream.
type Tag struct {
	Name, Stream string
}

const (
	// build is a payload that CI made. Its groups are the stream and the time.
	build       = `(\d+\.\d+\.\d+-0\.[a-z][a-z0-9-]{0,40}?)-(\d{4}-\d\d-\d\d-\d{6})`
	buildLayout = "2006-01-02-150405"
)

var (
	wholeBuild  = regexp.MustCompile(`^` + build + `$`)
	buildInText = regexp.MustCompile(`\b` + build + `\b`)
	// pullSpec matches what comes before the tag in a payload's image reference.
	pullSpec = regexp.MustCompile(`^[\w.:-]+/[\w-]+/[\w-]*release[\w-]*:`)
	// version matches any payload, such as 4.21.3 or 4.22.0-rc.1. Its group is the minor version.
	version    = regexp.MustCompile(`^(\d+\.\d+)\.\d+(?:-[a-z0-9.-]{1,80})?$`)
	streamName = regexp.MustCompile(`^\d[a-z0-9.-]{0,80}$`)

	architectures = []string{"arm64", "multi", "ppc64le", "s390x"}
)

// Parse reads the name of a build, such as 4.22.0-0.nightly-2026-03-20-053450, or its image reference.
func Parse(name string) (Tag, bool) {
	m := wholeBuild.FindStringSubmatch(pullSpec.ReplaceAllString(name, ""))
	if m == nil {
		return Tag{}, false
	}
	return Tag{Name: m[0], Stream: m[1]}, true
}

// FindAll returns the builds that a text names, each once, in order.
func FindAll(text string) []Tag {
	var tags []Tag
	for _, m := range buildInText.FindAllStringSubmatch(text, -1) {
		if tag := (Tag{Name: m[0], Stream: m[1]}); !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}

// ParseLink reads a link to a payload on a release controller, on Sippy, or on Lookout's own pages.
// A link with a stream may also name a published release, such as 4.22.0-rc.1.
func ParseLink(u *url.URL) (Tag, bool) {
	parts := strings.Split(strings.Trim(u.Path, "/"), "/")
	for i, part := range parts {
		switch rest := parts[i+1:]; {
		case part == "releasestream" && len(rest) >= 3 && rest[1] == "release":
			return Tag{Name: rest[2], Stream: rest[0]}, IsStream(rest[0]) && version.MatchString(rest[2])
		case slices.Contains([]string{"releasetag", "tags", "payloads"}, part) && len(rest) > 0:
			return Parse(rest[0])
		case part == "changelog":
			return Parse(u.Query().Get("to"))
		}
	}
	return Tag{}, false
}

// Resembles reports whether a text starts as a payload's name does, whether or not it is one.
func Resembles(text string) bool { return version.MatchString(text) }

// IsStream reports whether name has the form of a stream's name, such as 4.22.0-0.nightly or 4-stable.
func IsStream(name string) bool { return streamName.MatchString(name) }

// Architecture returns the architecture that a stream is built for.
func Architecture(stream string) string {
	var named string
	for word := range strings.SplitSeq(stream, "-") {
		if slices.Contains(architectures, word) {
			named = word
		}
	}
	return cmp.Or(named, "amd64")
}

// Built returns the time in a build's name. It is zero for a published release.
func (t Tag) Built() time.Time {
	m := wholeBuild.FindStringSubmatch(t.Name)
	if m == nil {
		return time.Time{}
	}
	built, _ := time.Parse(buildLayout, m[2])
	return built
}

// Minor returns the payload's minor version, such as 4.22. Some streams hold several.
func (t Tag) Minor() string {
	if m := version.FindStringSubmatch(t.Name); m != nil {
		return m[1]
	}
	return ""
}

// Path returns the path of the payload's page on a release controller.
func (t Tag) Path() string { return "/releasestream/" + t.Stream + "/release/" + t.Name }

// Link returns the payload's page. controller is the setting history.release_controller.
// Link returns "" if that is empty.
func (t Tag) Link(controller string) string {
	if controller == "" {
		return ""
	}
	return Site(controller, t.Stream) + t.Path()
}

// ChangelogLink returns the page that lists what came into the payload since an earlier one.
func (t Tag) ChangelogLink(controller, from string) string {
	if controller == "" {
		return ""
	}
	return t.Link(controller) + "?from=" + from
}

// Site returns the address of a stream's controller, in which ARCH stands for the architecture.
func Site(controller, stream string) string {
	return strings.ReplaceAll(strings.TrimRight(controller, "/"), "ARCH", Architecture(stream))
}
