package page

import (
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/prow-lookout/lookout/report"
)

const markup = `say "hi" to <b id=planted>x</b> &lt;i&gt; &quot; id=planted & <nil>`

func reportWithMarkup() *report.Report {
	at := time.Date(2026, 7, 13, 10, 0, 0, 0, time.UTC)
	return &report.Report{
		Verdict: report.Failed,
		Run:     &report.Run{Job: markup, BuildID: "7", URL: "https://prow.example.com/log?job=a&id=7"},
		Causes: []report.Cause{{
			Title: markup, Confidence: report.High, Evidence: []report.Evidence{{File: markup, Line: 3, Text: markup}},
		}},
		Timeline: []report.Event{
			{Kind: report.Drain, Subject: "node/a", From: at, To: at.Add(time.Hour), Text: markup},
			{Kind: report.Fault, Subject: "test/b", From: at.Add(time.Minute), Text: markup},
		},
		Unread: []report.Unread{{What: "a file", Why: "it is gone"}},
	}
}

func parse(t *testing.T, source string) *html.Node {
	t.Helper()
	doc, err := html.Parse(strings.NewReader(source))
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func elements(doc *html.Node, name string) (found []*html.Node) {
	for n := range doc.Descendants() {
		if n.Type == html.ElementNode && n.Data == name {
			found = append(found, n)
		}
	}
	return found
}

func attribute(n *html.Node, name string) string {
	if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
		return n.Attr[i].Val
	}
	return ""
}

// content returns the elements and the text of a page's main part, without its tooltips.
func content(doc *html.Node) string {
	var b strings.Builder
	for n := range elements(doc, "main")[0].Descendants() {
		switch {
		case n.Type == html.ElementNode && n.Data != "title":
			b.WriteString("[" + n.Data + "#" + attribute(n, "id") + "]")
		case n.Type == html.TextNode && n.Parent.Data != "title":
			b.WriteString(n.Data)
		}
	}
	return b.String()
}

// throughLens returns the document that a browser shows in the frame of Spyglass's html lens.
func throughLens(t *testing.T, page string) *html.Node {
	frame := `<iframe srcdoc="` + strings.ReplaceAll(`<div id="wrapper">`+page+`</div>`, `"`, "&quot;") + `"></iframe>`
	return parse(t, attribute(elements(parse(t, frame), "iframe")[0], "srcdoc"))
}

func TestSpyglassShowsTheSameContentAsTheOrdinaryPage(t *testing.T) {
	var ordinary, spyglass strings.Builder
	if err := WriteRun(&ordinary, reportWithMarkup()); err != nil {
		t.Fatal(err)
	}
	if err := WriteSpyglass(&spyglass, reportWithMarkup()); err != nil {
		t.Fatal(err)
	}
	want := content(parse(t, ordinary.String()))
	if !strings.Contains(content(throughLens(t, ordinary.String())), "[b#planted]") {
		t.Error("the lens leaves the ordinary page's text alone, so this test proves nothing")
	}
	framed := throughLens(t, spyglass.String())
	for where, doc := range map[string]*html.Node{"in the lens": framed, "by itself": parse(t, spyglass.String())} {
		if got := content(doc); got != want {
			t.Errorf("%s, the page holds\n%s\nwant\n%s", where, got, want)
		}
		if got := elements(doc, "style")[0].FirstChild.Data; got != style {
			t.Errorf("%s, the style sheet is changed", where)
		}
	}
	for _, a := range elements(framed, "a") {
		href := attribute(a, "href")
		if href != "" && (href != reportWithMarkup().Run.URL || attribute(a, "target") != "_blank") {
			t.Errorf("a link has the attributes %v, want the run's address in a new tab", a.Attr)
		}
	}
}

func TestSpyglassHeadingNamesTheCauseAndHoldsNoMarkup(t *testing.T) {
	var page strings.Builder
	if err := WriteSpyglass(&page, reportWithMarkup()); err != nil {
		t.Fatal(err)
	}
	titles := elements(parse(t, page.String()), "title")
	if len(titles) != 1 {
		t.Fatalf("the page has %d titles, and the lens shows the last", len(titles))
	}
	heading := titles[0].FirstChild.Data
	if !strings.HasPrefix(heading, `Lookout · Likely cause (high): say "hi"`) || strings.ContainsAny(heading, "<>&") {
		t.Errorf("the heading is %s", heading)
	}
}
