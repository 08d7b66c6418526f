// Package page writes Lookout's HTML: a run, a job, a group, the digest, the
// signatures and the box to paste into. A page is one file, with no script and
// nothing to fetch.
package page

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/digest"
	"github.com/prow-lookout/lookout/report"
)

//go:embed templates
var files embed.FS

//go:embed style.css
var style string

// A Page is the content of one page.
type Page struct {
	template, title string
	data            any
}

// Templates writes pages. It is safe for concurrent use.
type Templates struct {
	// Now is the clock, by which dates of other years get their year. Set it before first use, if at all.
	Now func() time.Time

	html   *template.Template
	policy string
}

// Parse returns the templates.
func Parse() *Templates {
	sum := sha256.Sum256([]byte(style))
	t := &Templates{
		Now: time.Now,
		policy: "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) +
			"'; img-src data:; base-uri 'none'; form-action 'self'",
	}
	t.html = template.Must(template.New("").Funcs(functions()).Funcs(t.dateFunctions()).ParseFS(files, "templates/*.html"))
	return t
}

// Policy returns the Content-Security-Policy that allows all that a page needs.
func (t *Templates) Policy() string { return t.policy }

// A view is what a template is given.
type view struct {
	// Root is the relative address of the site's root, or "" for a page that stands alone.
	Root           string
	Section, Title string
	Policy         string
	Style          template.CSS
	Data           any
}

// Write writes a page as it is served at path, or as a file that stands alone
// if path is "". Its links are relative, so they work behind any proxy.
func (t *Templates) Write(w io.Writer, p Page, path string) error {
	v := view{Section: p.template, Title: p.title, Policy: t.policy, Style: template.CSS(style), Data: p.data}
	if path != "" {
		v.Root = "./" + strings.Repeat("../", strings.Count(path[1:], "/"))
	}
	var b bytes.Buffer // so that nothing is written if the template fails
	if err := t.html.ExecuteTemplate(&b, p.template+".html", v); err != nil {
		return err
	}
	_, err := b.WriteTo(w)
	return err
}

// WriteRun writes a report's page as a file that stands alone.
func WriteRun(w io.Writer, r *report.Report) error { return Parse().Write(w, Run(r), "") }

// Problem returns an error page.
func Problem(title, detail string) Page { return Page{"problem", title, detail} }

// Paste returns the box to paste into, filled with text. problem is what was wrong with that text, or "".
func Paste(text, problem string) Page {
	return Page{"paste", "Triage", struct{ Text, Problem string }{text, problem}}
}

// RunPath returns the address of a run's page below the site's root.
func RunPath(job, buildID string) string {
	return "runs/" + url.PathEscape(job) + "/" + url.PathEscape(buildID)
}

// PastePath returns the address of the answer to a paste, below the site's root.
func PastePath(id string) string { return "pastes/" + url.PathEscape(id) }

func functions() template.FuncMap {
	return template.FuncMap{
		"count":     render.Count,
		"number":    func(n int) string { return strings.Fields(render.Count(n, ""))[0] },
		"clip":      func(width int, s string) string { return render.Clip(render.Clean(s), width) },
		"text":      safeText,
		"web":       webURL,
		"shortPath": shortPath,
		"shortJob":  digest.ShortJob,
		"phases":    digest.PhaseWords,
		"runPath":   RunPath,
		"jobPath":   JobPath,
		"seenPath":  seenPath,
		"owner":     render.Owner,
		"share":     func(part, whole int) string { return percent(float64(part) / float64(max(whole, 1))) },
		"words":     func(s any) string { return strings.ReplaceAll(fmt.Sprint(s), "-", " ") },
		"inc":       func(i int) int { return i + 1 },
		"has":       slices.Contains[[]string],
		"tone":      tone,

		"testHistory":   render.TestHistory,
		"changeBelow":   changeBelow,
		"versionPath":   versionPath,
		"linkedRunPath": linkedRunPath,
		"suspectReason": render.SuspectReason,

		"claimLabel":     render.ClaimLabel,
		"correctedBy":    render.CorrectedBy,
		"correctionNote": render.CorrectionNote,
	}
}

func (t *Templates) dateFunctions() template.FuncMap {
	return template.FuncMap{
		"date":   func(when time.Time) string { return when.UTC().Format("2 Jan 2006") },
		"day":    func(when time.Time) string { return render.Day(when.UTC(), t.Now()) },
		"moment": func(when time.Time) string { return render.Moment(when.UTC(), t.Now()) },
		"clock":  func(when time.Time) string { return when.UTC().Format(time.TimeOnly) },
	}
}

// safeText keeps a line's indentation, and drops what could reorder or hide its neighbours.
func safeText(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Bidi_Control, r) || (unicode.IsControl(r) && r != '\t' && r != '\n') {
			return -1
		}
		return r
	}, s)
}

// shortPath shortens the path of a file in a must-gather, chiefly by dropping the folders above it.
func shortPath(file string) string {
	parts := strings.Split(file, "/")
	// A container's log is at namespaces/NAMESPACE/pods/POD/CONTAINER/CONTAINER/logs/.
	if i := len(parts) - 8; i >= 0 && parts[i] == "namespaces" && parts[i+2] == "pods" {
		return "…/" + strings.Join([]string{parts[i+1], parts[i+3], "…", parts[i+7]}, "/")
	}
	isTopFolder := func(p string) bool { return p == "namespaces" || p == "cluster-scoped-resources" }
	if i := slices.IndexFunc(parts, isTopFolder); i > 1 {
		return "…/" + strings.Join(parts[i:], "/")
	}
	return file
}

// webURL returns an address if it is one that a browser should follow, and otherwise "".
func webURL(address string) string {
	if !render.IsWebURL(address) {
		return ""
	}
	return address
}

// percent formats a fraction as an SVG length, so that drawings stretch and their text does not.
func percent(fraction float64) string { return fmt.Sprintf("%.2f%%", 100*fraction) }

func first[T any](s []T, n int) []T { return s[:min(len(s), n)] }

// tone returns the class that colours a style, if any does.
func tone(s render.Style) string {
	switch s {
	case render.Bad:
		return "bad"
	case render.Good:
		return "good"
	default:
		return ""
	}
}
