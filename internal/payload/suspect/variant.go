package suspect

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/internal/base/jobname"
)

// variantOf returns the kind of cluster that a pull request is about, going by its repository and title.
func variantOf(c *change) jobname.Variant {
	return jobname.VariantOf(strings.Join(strings.FieldsFunc(path.Base(c.Repo)+" "+c.Title, isSeparator), "-"))
}

// isNamedForVariant reports whether the repository's name alone gives a platform or a special topology.
func isNamedForVariant(c *change) bool {
	named := jobname.VariantOf(path.Base(c.Repo))
	return named.Platform != "" || (named.Topology != "" && named.Topology != "HA")
}

func isSeparator(r rune) bool { return r > 'z' || (!isLetter(byte(r)) && !isDigit(byte(r))) }

// variantEvidence is for a pull request about the one special topology, or the one platform, of all the failed jobs.
func variantEvidence(c *change, clues *clues) evidence {
	about := variantOf(c)
	allHave := func(value string, field func(jobname.Variant) string) bool {
		return value != "" && !slices.ContainsFunc(clues.variants, func(v jobname.Variant) bool { return field(v) != value })
	}
	const why = "it is about %s, and only such jobs show this"
	if about.Topology != "HA" && allHave(about.Topology, func(v jobname.Variant) string { return v.Topology }) {
		return evidence{points: sameVariant, why: fmt.Sprintf(why, about.Topology)}
	}
	if allHave(about.Platform, func(v jobname.Variant) string { return v.Platform }) {
		return evidence{points: sameVariant / 2, why: fmt.Sprintf(why, about.Platform)}
	}
	return evidence{}
}

// isForOtherPlatform reports whether a pull request is about one platform, and the failed jobs ran on others.
func isForOtherPlatform(c *change, clues *clues) bool {
	platform := variantOf(c).Platform
	couldRunIt := func(v jobname.Variant) bool { return v.Platform == "" || v.Platform == platform }
	return platform != "" && platform != "kind" && !slices.ContainsFunc(clues.variants, couldRunIt)
}
