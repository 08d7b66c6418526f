package page

import (
	"regexp"
	"strings"

	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// A Signature is a signature and its usage.
type Signature struct {
	ID string `json:"id"`
	// Title is as it is written, with its placeholders. Readable is for people.
	Title    string          `json:"title"`
	Readable string          `json:"readable_title"`
	Role     string          `json:"role"`
	Category report.Category `json:"category"`
	history.Usage
	// Noisy is set if it names a cause, yet hits too many passing runs.
	Noisy bool `json:"noisy"`
	// Transient says that passing runs are expected to print it, so it is never Noisy.
	Transient bool `json:"transient"`
}

// SignatureOf returns a signature with its usage.
func SignatureOf(s *signatures.Signature, u history.Usage) Signature {
	return Signature{
		ID:        s.ID,
		Title:     s.Title,
		Readable:  readable(s.Title),
		Role:      string(s.Role),
		Category:  s.Category,
		Usage:     u,
		Noisy:     s.Role == signatures.Cause && !s.Transient && history.Noisy(u.Failed, u.Passed),
		Transient: s.Transient,
	}
}

// barePlaceholder matches a placeholder that has no text to fall back on.
var barePlaceholder = regexp.MustCompile(`\{[a-z_]+\}`)

// readable replaces each placeholder by its fallback, or else by its name, as in ‹pod›.
func readable(template string) string {
	template = barePlaceholder.ReplaceAllStringFunc(template, func(placeholder string) string {
		return "‹" + strings.ReplaceAll(strings.Trim(placeholder, "{}"), "_", " ") + "›"
	})
	text := strings.Join(strings.Fields(signatures.Hit{}.Expand(template)), " ")
	return strings.TrimRight(text, " :")
}

// Doubted reports whether most of those who voted found the signature wrong.
func (s Signature) Doubted() bool { return s.Wrong > s.Right }

// Signatures returns the page that lists signatures, in the order given.
func Signatures(all []Signature) Page {
	var v struct {
		Used, Unused          []Signature
		Noisy, Doubted, Quiet int
	}
	for _, s := range all {
		if s.Usage == (history.Usage{}) {
			v.Unused = append(v.Unused, s)
			continue
		}
		v.Used = append(v.Used, s)
		if s.Noisy {
			v.Noisy++
		}
		if s.Doubted() {
			v.Doubted++
		}
		if s.Quiet {
			v.Quiet++
		}
	}
	return Page{"signatures", "Signatures", v}
}

// SignatureHits is a signature, and a page of the runs that it matched.
type SignatureHits struct {
	Signature
	Patterns []string `json:"patterns,omitempty"`
	// Retired says that the catalogue no longer has the signature.
	Retired bool `json:"retired,omitempty"`
	RunList
}

// Page returns the signature's page.
func (s *SignatureHits) Page() Page { return Page{"signature", s.Readable, s} }
