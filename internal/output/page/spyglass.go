package page

import (
	"bytes"
	"io"
	"strings"

	"golang.org/x/net/html"

	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/report"
)

// WriteSpyglass is WriteRun for the html lens of Spyglass, Prow's viewer of artifacts.
//
// The lens puts a file into an iframe's srcdoc attribute and escapes only its quotation marks, so
// an ordinary page loses its escapes there, and a log's text becomes markup. The lens also shows
// the text of the file's last title element, unescaped, as the heading of its closed panel.
// So this page has one title, and its text stays text whether or not it is unescaped once.
func WriteSpyglass(w io.Writer, r *report.Report) error {
	var ordinary, out bytes.Buffer
	if err := WriteRun(&ordinary, r); err != nil {
		return err
	}
	within := "" // the element that was last opened, until any is closed
	for tokens := html.NewTokenizer(&ordinary); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		switch {
		case token.Data == "title" && token.Type != html.TextToken: // a drawing has them too, as tooltips
		case token.Type == html.TextToken:
			out.WriteString(spyglassText(token.Data, within))
		case token.Type == html.EndTagToken && token.Data == "head":
			out.WriteString("<title>" + spyglassTitle(r) + "</title></head>")
		case token.Type == html.StartTagToken, token.Type == html.SelfClosingTagToken:
			out.WriteString(spyglassTag(token))
		default:
			out.WriteString(token.String())
		}
		within = ""
		if token.Type == html.StartTagToken {
			within = token.Data
		}
	}
	_, err := out.WriteTo(w)
	return err
}

// spyglassText returns the text of an element. An empty comment after "<" or "&" keeps it from
// starting a tag or a character reference, and needs no escape.
func spyglassText(text, element string) string {
	switch element {
	case "title":
		return ""
	case "style":
		return text
	}
	return spyglassEscaper.Replace(text)
}

var (
	spyglassEscaper = strings.NewReplacer("<", "<<!---->", "&", "&<!---->")
	// An attribute cannot hold a quotation mark, since its escape would be undone.
	attributeEscaper = strings.NewReplacer(`"`, "'", "&", "&amp;")
	// A title can hold neither a comment nor an escape.
	titleEscaper = strings.NewReplacer("<", "‹", ">", "›", "&", "＆")
)

// spyglassTag returns an opening tag. A link opens a new tab, since most sites refuse to be shown in a frame.
func spyglassTag(token html.Token) string {
	var b strings.Builder
	b.WriteString("<" + token.Data)
	for _, a := range token.Attr {
		if token.Data == "a" && a.Key == "href" {
			if strings.HasPrefix(a.Val, "#") {
				continue // in a frame it would lead to the lens's own address
			}
			b.WriteString(` target="_blank"`)
		}
		b.WriteString(" " + a.Key + `="` + attributeEscaper.Replace(a.Val) + `"`)
	}
	if token.Type == html.SelfClosingTagToken {
		b.WriteString("/")
	}
	return b.String() + ">"
}

// spyglassTitle is all that a reader sees before opening the panel, so it names the cause.
func spyglassTitle(r *report.Report) string {
	title := Run(r).title
	if top := r.Top(); top != nil {
		claim := render.Claim(top)
		title = render.Clean(claim[0].Text + claim[1].Text)
	}
	return "Lookout · " + titleEscaper.Replace(title)
}
