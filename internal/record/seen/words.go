package seen

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/record/textindex"
)

const (
	// shownJobs is how many jobs a Doc lists. JSON has them all.
	shownJobs  = 5
	queryWidth = 120
	// contextWords is how many words a Doc quotes on each side of the text. JSON has the whole line.
	contextWords = 10
	dateLayout   = "2 Jan 2006"
	timeLayout   = "2 Jan 2006 15:04 MST"
)

// Write writes r in a format, with at most shownRuns runs unless it is JSON. JSON and Slack take one line.
func (r *Result) Write(w io.Writer, f render.Format, shownRuns int, opts render.Options) error {
	doc := r.Doc(shownRuns)
	var text string
	switch f {
	case render.FormatJSON:
		return json.NewEncoder(w).Encode(r)
	case render.FormatSlack:
		return json.NewEncoder(w).Encode(doc.Slack())
	case render.FormatMarkdown:
		text = doc.Markdown()
	case render.FormatJira:
		text = doc.Jira()
	default:
		text = doc.Text(opts)
	}
	_, err := io.WriteString(w, text)
	return err
}

// Doc returns r as a message that lists at most shownRuns runs.
func (r *Result) Doc(shownRuns int) render.Doc {
	var d render.Doc
	d.Add(render.Sentence, render.Bold("“"+render.Clip(r.Query, queryWidth)+"”"), render.Plain(" is in "+r.Tally()+"."))
	if r.FirstRun != nil && r.LastRun != nil && r.Count > 1 {
		d.Add(render.Sentence, append(label("First:"), describeRun(*r.FirstRun)...)...)
		d.Add(render.Sentence, append(label("Last:"), describeRun(*r.LastRun)...)...)
		d.Add(render.Sentence, append(label("Trend:"), render.Plain(trendText(r.Trend)))...)
	}
	if len(r.Bugs) > 0 {
		d.Add(render.Sentence, append(label("Bugs:"), render.Bugs(r.Bugs, maxBugs)...)...)
	}
	if r.Count > 1 {
		d.Add(render.Heading, render.Plain(heading("Jobs", shownJobs, len(r.Jobs))))
		for _, j := range r.Jobs[:min(len(r.Jobs), shownJobs)] {
			d.Add(render.Item, render.Plain(j.Job+": "+render.Count(j.Runs, "run")))
		}
	}
	runs := r.Runs[:min(len(r.Runs), shownRuns)]
	if len(runs) > 0 {
		d.Add(render.Heading, render.Plain(heading("Runs", len(runs), r.Count)))
	}
	for _, run := range runs {
		d.Add(render.Item, describeRun(run)...)
		d.Add(render.Quote, render.Plain(excerpt(run.Text, r.Query)))
	}
	for _, caveat := range r.Caveats() {
		d.Add(render.Aside, render.Plain(caveat))
	}
	return d
}

// Shown returns every run that Doc names.
func (r *Result) Shown(shownRuns int) []history.Sighting {
	runs := slices.Clone(r.Runs[:min(len(r.Runs), shownRuns)])
	if r.FirstRun != nil && r.Count > len(runs) {
		runs = append(runs, *r.FirstRun)
	}
	return runs
}

// Tally says in how many runs the text was found, and among which, as in "6 runs of 3 jobs since 1 Jul 2026".
func (r *Result) Tally() string {
	text := render.Count(r.Count, "run") + " of " + render.Count(len(r.Jobs), "job")
	if r.Count == 0 {
		text = "no recorded run"
	}
	switch jobs := r.Asked.Jobs; {
	case jobs != nil && r.Count == 0:
		text += " of the jobs matching " + jobs.String()
	case jobs != nil:
		text += " matching " + jobs.String()
	}
	if !r.Asked.Since.IsZero() {
		text += " since " + r.Asked.Since.UTC().Format(timeLayout)
	}
	return text
}

// Caveats say what a search that found nothing looked at, and what any search had to leave out.
func (r *Result) Caveats() []string {
	var caveats []string
	switch {
	case r.Searched == 0 && r.Asked.Jobs != nil:
		caveats = append(caveats, "No recorded job matches that regular expression.")
	case r.Searched == 0:
		caveats = append(caveats, "No run is recorded yet. The command lookout backfill records past runs.")
	case r.Count == 0:
		caveats = append(caveats, "Only failed tests, quotes and the failed step's main error lines are recorded, "+
			"not whole logs. Try a shorter piece, without the names and numbers that vary.")
	}
	if r.Unindexed > 0 {
		caveats = append(caveats,
			render.Count(r.Unindexed, "older failed run")+" could not be searched, since their index is still being built.")
	}
	return caveats
}

// excerpt returns the words of a line that are near a piece of it.
func excerpt(line, piece string) string {
	piece = textindex.Fold(piece)
	before, _, found := strings.Cut(textindex.Fold(line), piece)
	if !found {
		return line
	}
	words := strings.Fields(line)
	first := strings.Count(before, " ")
	last := first + strings.Count(piece, " ")
	if end := last + 1 + contextWords; end < len(words) {
		words = append(words[:end], "…")
	}
	if start := min(first-contextWords, len(words)); start > 0 {
		words = append([]string{"…"}, words[start:]...)
	}
	return strings.Join(words, " ")
}

func label(text string) []render.Span { return []render.Span{render.Bold(text), render.Plain(" ")} }

func heading(text string, shown, total int) string {
	if shown >= total {
		return text
	}
	return fmt.Sprintf("%s (%d of %s)", text, shown, strings.Fields(render.Count(total, ""))[0])
}

func describeRun(run history.Sighting) []render.Span {
	spans := []render.Span{
		render.Plain(run.Finished.Format(timeLayout) + ", "),
		{Text: run.Job + " " + run.BuildID, Short: run.Job, URL: run.URL},
	}
	if run.Payload != "" {
		spans = append(spans, render.Plain(", on "+run.Payload))
	}
	return spans
}

// trendText draws the runs of each day as one character, and says which days those are.
func trendText(trend []history.DayCount) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	peak := 1
	for _, d := range trend {
		peak = max(peak, d.Runs)
	}
	var line strings.Builder
	for _, d := range trend {
		if d.Runs == 0 {
			line.WriteRune('·')
		} else {
			line.WriteRune(bars[(d.Runs*len(bars)-1)/peak])
		}
	}
	from, to := trend[0].Day.Format(dateLayout), trend[len(trend)-1].Day.Format(dateLayout)
	return fmt.Sprintf("%s from %s to %s, at most %s a day", line.String(), from, to, render.Count(peak, "run"))
}
