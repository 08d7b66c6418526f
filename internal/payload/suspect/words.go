package suspect

import (
	"iter"
	"slices"
	"strings"
)

// A word is one word of a text, in the form in which it is compared.
type word struct {
	stem string
	// start and end are its offsets in the text.
	start, end int
}

// words splits text at punctuation and within camelCase, so that "GatewayClass",
// "gateway-class" and "gateway classes" give the same words. It leaves out numbers and hashes.
func words(text string) iter.Seq[word] {
	return func(yield func(word) bool) {
		for start := 0; start < len(text); {
			if !isLetter(text[start]) && !isDigit(text[start]) {
				start++
				continue
			}
			end := endOfWord(text, start)
			if w := text[start:end]; !isNumberOrHash(w) && !yield(word{stem(w), start, end}) {
				return
			}
			start = end
		}
	}
}

func endOfWord(text string, start int) int {
	for i := start + 1; i < len(text); i++ {
		switch c := text[i]; {
		case !isLetter(c) && !isDigit(c):
			return i
		case i == start+1: // as in vSphere
		case isUpper(c) && !isUpper(text[i-1]):
			return i
		case isUpper(c) && startsWordAfterAcronym(text[i+1:]):
			return i
		}
	}
	return len(text)
}

// startsWordAfterAcronym is true of "erver" in APIServer, but not of the ends of IPv6 and CRDs.
func startsWordAfterAcronym(rest string) bool {
	return len(rest) >= 2 && isLower(rest[0]) && isLower(rest[1])
}

func isNumberOrHash(w string) bool {
	digits, changes := 0, 0
	for i := range len(w) {
		if isDigit(w[i]) {
			digits++
		}
		if i > 0 && isDigit(w[i]) != isDigit(w[i-1]) {
			changes++
		}
	}
	return isDigit(w[0]) || digits > 3 || changes > 2
}

// stem returns a word in lower case and in the singular.
func stem(w string) string {
	w = strings.ToLower(w)
	switch {
	case len(w) <= 3, strings.HasSuffix(w, "ss"), strings.HasSuffix(w, "us"):
		return w
	case strings.HasSuffix(w, "ies"):
		return w[:len(w)-3] + "y"
	case strings.HasSuffix(w, "sses"):
		return w[:len(w)-2]
	}
	return strings.TrimSuffix(w, "s")
}

func stems(text string) []string {
	var all []string
	for w := range words(text) {
		all = append(all, w.stem)
	}
	return all
}

// hasInARow reports whether stems has all the wanted ones, one after the other.
func hasInARow(stems, wanted []string) bool {
	for i := range len(stems) - len(wanted) + 1 {
		if slices.Equal(stems[i:i+len(wanted)], wanted) {
			return true
		}
	}
	return false
}

func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isLetter(c byte) bool { return isUpper(c) || isLower(c) }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }

// isTelling reports whether a stem could tell one failure from another.
func isTelling(stem string) bool { return len(stem) > 2 && !common[stem] }

func countTelling(stems []string) (n int) {
	for _, s := range stems {
		if isTelling(s) {
			n++
		}
	}
	return n
}

// common holds the words that failures and changes of every kind have. A changelog
// may be too short to show by counting which those are.
var common = func() map[string]bool {
	const english = `about above after again against all already also always among and another any are been before
		being below between both but can cannot could did does doesn don down during each either else every few for from
		had has have here how into isn its itself just least less many may more most much must need never new not now off
		old once one only other our out over own same see should since some still such than that the their them then there
		these they this those through too two under until upon very via want was wasn were what when where whether which
		while who why will with within without would yet you your`
	const programming = `add added allow apply arg argument attempt bad begin bool build bump byte call case change
		changed check checking client cmd code com command complete completed config configuration context correct count
		create created creating current data deadline debug default delete deleted detail done empty enable enabled end
		ensure err error exceeded exist exit expect expected fail failed failing failure false fatal field file find
		finish first fix fixed fmt found func function get getting github given got handle happened http https info int
		internal invalid item json key kind last level line list log looking main make map match merge message method
		missing mode msg name nil none null number object occurred option output pass passed path pkg present process
		read reason remove removed report request require required resource response result retry return returned run
		running runtime second server set show skip skipped something spec src start started state status stderr stdout
		step stop string struct succeed succeeded success successful successfully support time timed timeout tmp true try
		type unable unexpected unknown update updated use used using util utils valid value var verify version wait waiting
		warning work wrap write wrong yaml`
	const openshift = `api apigroup available cluster clusteroperator condition conformance container controller e2e
		extended feature framework gate image jira k8s kube kubeconfig kubernetes late early monitor namespace node ocp
		ocpbugs openshift operator origin parallel platform pod ready release serial sig suite test testing`
	set := map[string]bool{}
	for _, s := range stems(english + " " + programming + " " + openshift) {
		set[s] = true
	}
	return set
}()
