// Package textindex finds the recorded runs that printed a piece of text.
//
// Most lines of a failed run were printed by other runs too, with other numbers and generated
// names. So each text is split into a template, which is stored once, and its variables. A run is
// then a list of small template ids. Many templates share one row, called a page, and so do the
// lists of many runs, in a block: either database hands over a large row far faster than the many
// small ones that it stands for. A search reads the pages and then the blocks. It therefore takes
// about as long for a text that every run printed as for one that few did.
package textindex

import (
	"strings"
	"unicode"
)

// placeholder stands for a variable in a template. Fold removes it from all text.
const placeholder = "\x01"

// Fold returns text in the form in which it is compared: in lower case, with single spaces, and
// with the plain quotation marks that a chat client may have replaced.
func Fold(text string) string {
	plain := func(r rune) rune {
		switch {
		case unicode.IsControl(r):
			return ' '
		case r == '“' || r == '”':
			return '"'
		case r == '‘' || r == '’':
			return '\''
		}
		return unicode.ToLower(r)
	}
	return strings.Join(strings.Fields(strings.Map(plain, text)), " ")
}

func isWordByte(c byte) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }

func hasDigit(word string) bool {
	return strings.ContainsFunc(word, func(r rune) bool { return '0' <= r && r <= '9' })
}

// isVariable reports whether a folded word has a digit, or looks like the five consonants
// that Kubernetes puts at the end of a generated name.
func isVariable(word string) bool {
	isSuffix := len(word) == 5 && !strings.ContainsAny(word, "aeiouy") && !strings.HasPrefix(word, "http")
	return isSuffix || hasDigit(word)
}

// wordEnd returns the end of the word that starts at text[start], or start if none does.
func wordEnd(text string, start int) int {
	for start < len(text) && isWordByte(text[start]) {
		start++
	}
	return start
}

// split returns the template of a folded text, and its variables with a space between them.
func split(text string) (template, variables string) {
	var constant strings.Builder
	var varying []string
	for at := 0; at < len(text); {
		end := max(wordEnd(text, at), at+1)
		if word := text[at:end]; isVariable(word) {
			constant.WriteString(placeholder)
			varying = append(varying, word)
		} else {
			constant.WriteString(word)
		}
		at = end
	}
	return constant.String(), strings.Join(varying, " ")
}

// LongestConstant returns the longest series of words in text among which none has a variable.
func LongestConstant(text string) string {
	var longest, current string
	for word := range strings.FieldsSeq(text) {
		if _, variables := split(Fold(word)); variables != "" {
			current = ""
			continue
		}
		current = strings.TrimSpace(current + " " + word)
		if len(current) > len(longest) {
			longest = current
		}
	}
	return longest
}
