package bugs

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/report"
)

// A release is a minor version, such as 4.14. The zero release is unknown.
type release struct{ major, minor int }

var releasePattern = regexp.MustCompile(`(?:^|[^\d.])(\d{1,2})\.(\d{1,3})(?:\D|$)`)

func parseRelease(version string) release {
	m := releasePattern.FindStringSubmatch(version)
	if m == nil {
		return release{}
	}
	major, _ := strconv.Atoi(m[1]) // both are digits
	minor, _ := strconv.Atoi(m[2])
	return release{major, minor}
}

func (r release) compare(other release) int {
	return cmp.Or(cmp.Compare(r.major, other.major), cmp.Compare(r.minor, other.minor))
}

func (r release) String() string { return fmt.Sprintf("%d.%d", r.major, r.minor) }

// A payload is the build that failed. built is zero unless its name tells.
type payload struct {
	release release
	built   time.Time
}

// payloadName matches the likes of 4.14.0-0.nightly-arm64-2023-11-18-061500.
var payloadName = regexp.MustCompile(`\b\d+\.\d+\.\d+-0\.[a-z][a-z0-9.-]*?-(\d{4}-\d\d-\d\d-\d{6})(\S*)`)

func parsePayload(version string) payload {
	p := payload{release: parseRelease(version)}
	// A pull request's payload is stamped when it is tested, but made of older parts.
	if m := payloadName.FindStringSubmatch(version); m != nil && !strings.Contains(m[0], "test") {
		p.built, _ = time.Parse("2006-01-02-150405", m[1]) // an impossible date is an unknown one
	}
	return p
}

// payloadOfRun returns what was running when the run failed. Until an upgrade
// has begun, that is the old payload; if the phase is unknown, so is the payload.
func payloadOfRun(run *report.Run) payload {
	from, to := parsePayload(run.FromVersion), parsePayload(run.ToVersion)
	switch {
	case run.FromVersion == "" || run.Phase == report.AfterUpgrade:
		return to
	case run.Phase == report.Installing || run.Phase == report.BeforeUpgrade:
		return from
	case run.Phase == report.DuringUpgrade:
		return to
	case from.release == to.release:
		return from // the older, so that no fix is wrongly taken to be in it
	}
	return payload{}
}

// payloadOfText returns the payload of a bug or a paste, if it names just one.
func payloadOfText(text string, versions []string) payload {
	if names := slices.Compact(payloadName.FindAllString(text, 20)); len(names) > 0 {
		first := parsePayload(names[0])
		if !slices.ContainsFunc(names, func(name string) bool { return parsePayload(name) != first }) {
			return first
		}
	}
	if releases := releasesOf(versions); len(releases) == 1 {
		return payload{release: releases[0]}
	}
	return payload{}
}

func releasesOf(versions []string) []release {
	var releases []release
	for _, v := range versions {
		if r := parseRelease(v); r != (release{}) {
			releases = append(releases, r)
		}
	}
	slices.SortFunc(releases, release.compare)
	return slices.Compact(releases)
}

func oneOf(s string, choices ...string) bool {
	return slices.Contains(choices, squeeze(s))
}

// isFixed reports whether a bug's fix has merged.
func isFixed(b *tracker.Bug) bool {
	if b.Resolution != "" && !oneOf(b.Resolution, "unresolved") {
		return oneOf(b.Resolution, "fixed", "done", "doneerrata", "errata", "currentrelease", "nextrelease", "completed")
	}
	return oneOf(b.Status, "modified", "onqa", "verified", "releasepending")
}

func isOpen(b *tracker.Bug) bool {
	return b.Resolved.IsZero() && !isFixed(b) && oneOf(b.Resolution, "", "unresolved") && !oneOf(b.Status, "closed", "resolved", "done")
}

// targets returns the releases that a bug is, or is to be, fixed in.
func targets(b *record) []release {
	if releases := releasesOf(b.FixVersions); len(releases) > 0 {
		return releases
	}
	return releasesOf([]string{b.TargetVersion})
}

// against says how a family with a failure's cause stands to the payload that
// failed, and words the facts that decide it.
func (f family) against(p payload) (report.Relation, string) {
	var here, pending, earlier, later *record
	var laterIn, earlierIn release
	for _, b := range f {
		for _, r := range targets(b) {
			switch order := r.compare(p.release); {
			case !isFixed(&b.Bug):
				if order == 0 && isOpen(&b.Bug) {
					pending = b
				}
			case order == 0:
				if here == nil || !here.Resolved.IsZero() && (b.Resolved.IsZero() || b.Resolved.After(here.Resolved)) {
					here = b // the last fix counts
				}
			case order < 0:
				if earlier == nil || r.compare(earlierIn) > 0 {
					earlier, earlierIn = b, r
				}
			case later == nil || r.compare(laterIn) < 0:
				later, laterIn = b, r
			}
		}
	}
	switch {
	case p.release == release{} && later != nil:
		return report.Duplicate, fmt.Sprintf("fixed in %v", laterIn)
	case here != nil && pending == nil:
		return fixedIn(p.release, here, p)
	case later != nil && here == nil && pending != nil:
		return report.MissingBackport, fmt.Sprintf("fixed in %v; the backport to %v, %s, is still open", laterIn, p.release, pending.ID)
	case later != nil && here == nil && earlier == nil:
		return report.MissingBackport, fmt.Sprintf("fixed in %v, not in %v", laterIn, p.release)
	case later != nil && here == nil:
		return report.Duplicate, fmt.Sprintf("fixed in %v and %v, with no record for %v", earlierIn, laterIn, p.release)
	case earlier != nil && pending == nil && !f.isOpen():
		return fixedIn(earlierIn, earlier, p) // every later release inherits the fix
	}
	return report.Duplicate, ""
}

func fixedIn(r release, b *record, p payload) (report.Relation, string) {
	fact := fmt.Sprintf("fixed in %v", r)
	if b.Resolved.IsZero() {
		return report.Duplicate, fact
	}
	fact += " on " + b.Resolved.UTC().Format("2 Jan 2006")
	switch {
	case p.built.IsZero():
		return report.Duplicate, fact
	case b.Resolved.Before(p.built):
		return report.Regression, fact + ", before this payload was built"
	}
	return report.Duplicate, fact + ", after this payload was built"
}
