package finding

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/matchers/internal/mask"
	"github.com/prow-lookout/lookout/signatures"
)

// Algorithm is the version of the fingerprints. Raise it with any change here or
// in package mask that gives some text another fingerprint.
const Algorithm = "1"

// Fingerprint returns the fingerprint of a cause's Basis. A basis is a message,
// after a line with the id of the signature that matched it, if one did, and the
// function that crashed. That
// signature keeps the message for as long as it matches; otherwise the best
// signature of the day takes it.
func Fingerprint(c *signatures.Catalogue, basis string) string {
	id, text, known := strings.Cut(basis, "\n")
	if !known {
		id, text = "", basis
	}
	id, function, _ := strings.Cut(id, " ")
	hits := c.Match(text)
	// The basis is centred on its match, and may hold parts of others.
	own := slices.DeleteFunc(slices.Clone(hits), func(h signatures.Hit) bool { return h.Signature.ID != id })
	if len(own) > 0 {
		centre := min(basisReach, len(text)/2)
		h := slices.MinFunc(own, func(a, b signatures.Hit) int { return abs(a.Start-centre) - abs(b.Start-centre) })
		return OfHit(WithFunction(h, function))
	}
	if s := c.Get(id); s != nil && len(s.Identity) == 0 && (len(s.All)+len(s.Any) > 0 || s.State != nil) {
		return id // it matched on more than the basis holds
	}
	if h, ok := Best(c, hits); ok && h.Signature.Role == signatures.Cause && !h.Signature.Generic {
		return OfHit(h)
	}
	fingerprint, _ := ofMessage(text)
	return fingerprint
}

// WithFunction returns h with the function that crashed among its captures.
func WithFunction(h signatures.Hit, function string) signatures.Hit {
	captures := map[string]string{signatures.FunctionCapture: function}
	maps.Copy(captures, h.Captures)
	h.Captures = captures
	return h
}

func abs(n int) int { return max(n, -n) }

// OfHit returns a hit's fingerprint: the signature's id, and a hash of its identity captures if it has any.
func OfHit(h signatures.Hit) string {
	var identity []string
	for _, name := range h.Signature.Identity {
		identity = append(identity, strings.ToLower(mask.Text(h.Captures[name])))
	}
	if len(identity) == 0 {
		return h.Signature.ID
	}
	return h.Signature.ID + "." + hash(strings.Join(identity, "\n"))
}

// specificWords is how many words a message needs to tell one failure from others.
const specificWords = 4

func ofMessage(message string) (fingerprint string, generic bool) {
	masked := strings.ToLower(mask.Text(core(level.ReplaceAllString(message, ""))))
	masked = strings.TrimRight(masked[:min(len(masked), basisReach)], " .,:;}…")
	return "text." + hash(masked), len(telling(masked)) < specificWords
}

// NamesAnything reports whether a line says more than that something failed.
func NamesAnything(line string) bool {
	return len(telling(strings.ToLower(mask.Text(Message(line))))) >= 2
}

func hash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:6])
}

// level matches the words that only announce an error.
var level = regexp.MustCompile(`^(?:[\s*>{"-]+|\[?(?:ERROR|FATAL|FAILED|FAIL|WARNING|WARN|INFO)\b\]?:?|(?i:error|fatal|err):|fail \[[^\]]*\]:)+`)

// coreWords is how many telling words the core of a message has at least.
const coreWords = 7

// core returns the end of a chain of wrapped errors, "a: b: c", from the last
// clause that leaves enough to tell it by. Callers wrap one error in many ways.
func core(message string) string {
	for end := len(message); ; {
		i := strings.LastIndex(message[:end], ": ")
		if i < 0 {
			return message
		}
		if tail := message[i+2:]; len(telling(strings.ToLower(mask.Text(tail)))) >= coreWords && balanced(tail) {
			return tail
		}
		end = i
	}
}

func balanced(s string) bool {
	return strings.Count(s, "(") >= strings.Count(s, ")") && strings.Count(s, "[") >= strings.Count(s, "]")
}

// common are the words of errors at large, which say nothing about which error it is.
var common = strings.Fields(`a an the to of for in on at is was be with and or not no from by it this that has have
	error errors err failed failure fail fails fatal unable could cannot can unexpected occurred expected got but
	exit exited status code command process non zero returned make
	timed out timeout waiting condition context deadline exceeded canceled after interrupted user
	dial tcp connect connection refused reset peer get post http https read write eof ip id node`)

// telling returns the distinct words of a masked message that are not common.
func telling(masked string) []string {
	var words []string
	for w := range strings.FieldsFuncSeq(masked, func(r rune) bool { return r < 0x80 && (r < 'a' || r > 'z') }) {
		if len(w) > 1 && !slices.Contains(common, w) && !slices.Contains(words, w) {
			words = append(words, w)
		}
	}
	return words
}

// Repeats reports whether the quote b says nothing that the quote a has not said.
func Repeats(a, b string) bool {
	gist := func(s string) string {
		return strings.Trim(mask.Text(level.ReplaceAllString(Message(s), "")), ellipsis+" ")
	}
	return strings.Contains(gist(a), gist(b))
}
