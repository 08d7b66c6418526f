package assistant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/report"
)

// citeInFull replaces each shortened source in doc with the arguments of the lines tool: the
// whole path and the line, and also the run if it is not the report's own.
func citeInFull(doc render.Doc, r *report.Report) {
	// A source is shown under its quote, or more briefly beside a title.
	type source struct{ text, url string }
	quotes := map[source]report.Evidence{}
	for _, e := range evidenceIn(r) {
		if e.File != "" && e.URL != "" {
			shown := render.Evidence(e).Spans[1]
			quotes[source{shown.Text, e.URL}] = e
			quotes[source{shown.Short, e.URL}] = e
		}
	}
	for i, line := range doc {
		var spans []render.Span
		for _, span := range line.Spans {
			if e, isSource := quotes[source{span.Text, span.URL}]; isSource {
				spans = append(spans, citation(e, r)...)
			} else {
				spans = append(spans, span)
			}
		}
		doc[i].Spans = spans
	}
}

func citation(e report.Evidence, r *report.Report) []render.Span {
	spans := []render.Span{render.Plain(e.File)}
	if e.Line > 0 {
		spans = append(spans, render.Plain(fmt.Sprintf(":%d", e.Line)))
	}
	run, err := ref.ParseRun(e.URL)
	if err != nil { // a bug's attachment, for one
		return spans
	}
	isOwn := r.Run != nil && len(r.Linked) == 0 && r.Run.Job == run.Job && r.Run.BuildID == run.BuildID
	if !isOwn {
		spans = append(spans, render.Plain(" in run "), render.Plain(run.String()))
	}
	return spans
}

// evidenceIn returns every quote of a report, and of the reports in it.
func evidenceIn(r *report.Report) []report.Evidence {
	causes := slices.Concat(r.Causes, r.Symptoms, r.Notes)
	if r.Payload != nil {
		for _, incident := range r.Payload.Incidents {
			causes = append(causes, incident.Cause)
		}
	}
	var all []report.Evidence
	for _, c := range causes {
		all = append(all, c.Evidence...)
	}
	for _, linked := range r.Linked {
		all = append(all, evidenceIn(linked)...)
	}
	return all
}

// withAddresses returns doc with each address beside its first label, since plain text has no links.
func withAddresses(doc render.Doc) render.Doc {
	doc = slices.Clone(doc)
	written := map[string]bool{}
	for i, line := range doc {
		var spans []render.Span
		for _, span := range line.Spans {
			switch {
			case !render.IsWebURL(span.URL) || written[span.URL]:
				spans = append(spans, span)
			case strings.Contains(span.Text, "/") && strings.HasSuffix(span.URL, span.Text): // as in JOB/ID
				spans = append(spans, render.Plain(span.URL))
			default:
				spans = append(spans, span, render.Plain(" <"+span.URL+">"))
			}
			written[span.URL] = true
		}
		doc[i].Spans = spans
	}
	return doc
}
