package digest

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

// How many groups of a section each form shows. JSON has them all.
const (
	summaryGroups  = 3
	threadGroups   = 8
	documentGroups = 20
)

const (
	maxExamples  = 2  // runs named for a group
	maxListItems = 12 // paths, and causes that are gone
	titleWidth   = 160
)

// Write writes d in a format. JSON and Slack take one line.
func (d *Digest) Write(w io.Writer, f render.Format, opts render.Options) error {
	doc := d.opening()
	for _, part := range d.parts(documentGroups) {
		doc = append(doc, part.Doc...)
	}
	var text string
	switch f {
	case render.FormatJSON:
		return json.NewEncoder(w).Encode(d)
	case render.FormatSlack:
		summary, thread := d.Slack()
		return json.NewEncoder(w).Encode(struct {
			render.SlackMessage
			Thread []render.SlackMessage `json:"thread"`
		}{summary, thread})
	case render.FormatMarkdown:
		text = doc.Markdown()
	case render.FormatJira:
		text = doc.Jira()
	default:
		text = expandLinks(doc, opts).Text(opts)
	}
	_, err := io.WriteString(w, text)
	return err
}

// expandLinks writes out the addresses that plain text would otherwise lose.
func expandLinks(doc render.Doc, opts render.Options) render.Doc {
	for _, line := range doc {
		for i, s := range line.Spans {
			if !opts.Color && s.Text == changelog {
				line.Spans[i].Text = s.URL
			}
		}
	}
	return doc
}

// A Message is a part of a digest, and the groups that it shows.
type Message struct {
	render.Doc
	Groups []Group
}

// Messages returns d as the morning's message, followed by those of its thread.
func (d *Digest) Messages() []Message {
	return append([]Message{d.summary()}, d.parts(threadGroups)...)
}

// Slack returns the Messages in Slack's form.
func (d *Digest) Slack() (summary render.SlackMessage, thread []render.SlackMessage) {
	var all []render.SlackMessage
	for _, m := range d.Messages() {
		all = append(all, m.Slack())
	}
	return all[0], all[1:]
}

// summary returns the figures and the worst few causes.
func (d *Digest) summary() Message {
	m := Message{Doc: d.opening()}
	if d.quiet() {
		return m
	}
	for _, section := range []Section{Product, Infra} {
		groups := slices.DeleteFunc(d.In(section), func(g Group) bool { return g.Muted != nil })
		if len(groups) > 0 {
			m.Add(render.Heading, render.Plain(heading(section, len(groups), summaryGroups)))
		}
		for _, g := range first(groups, summaryGroups) {
			m.Add(render.Item, g.briefLine()...)
			m.Groups = append(m.Groups, g)
		}
	}
	return m
}

// quiet reports whether no run failed. The failed children of an aggregator that passed do not count.
func (d *Digest) quiet() bool { return d.Failed == 0 }

// Scope names the jobs that d covers.
func (d *Digest) Scope() string {
	switch {
	case d.Name != "":
		return d.Name
	case d.Jobs == config.UpgradeJobs:
		return "Upgrade jobs"
	case d.Jobs == "." || d.Jobs == ".*":
		return "All jobs"
	default:
		return "Jobs matching " + d.Jobs
	}
}

// Period names the time that d covers.
func (d *Digest) Period() string {
	const date = "2 Jan 2006"
	from, to := d.From.UTC(), d.To.UTC()
	wholeDays := d.IsWholeDays()
	end := render.Moment(d.To, d.Made) + d.To.Format(" MST")
	switch {
	case wholeDays && to.Sub(from) == history.Day:
		return from.Format(date)
	case wholeDays:
		return from.Format(date) + " to " + to.Add(-time.Second).Format(date)
	case to.Sub(from) == history.Day:
		return "24 hours to " + end
	case from.Year() != to.Year(): // an end without its year would be read as in the year of the start
		return d.From.In(d.To.Location()).Format(date+" 15:04") + " to " + d.To.Format(date+" 15:04 MST")
	default:
		return render.Moment(d.From.In(d.To.Location()), d.Made) + " to " + end
	}
}

// IsWholeDays reports whether the period starts and ends at midnight UTC.
func (d *Digest) IsWholeDays() bool {
	return d.From.Equal(d.From.Truncate(history.Day)) && d.To.Equal(d.To.Truncate(history.Day))
}

// opening returns the figures. On a quiet day, or one without data, it is one line.
func (d *Digest) opening() render.Doc {
	var doc render.Doc
	title := render.Span{Text: d.Scope() + ", " + d.Period(), URL: d.URL, Style: render.Strong}
	switch {
	case d.Runs() == 0 && d.Aborted > 0:
		doc.Add(render.Sentence, title, render.Plainf(": no results, only %s.", render.Count(d.Aborted, "aborted run")))
	case d.Runs() == 0:
		doc.Add(render.Sentence, title, render.Plain(": no data. No run of these jobs was recorded."))
	case d.quiet():
		doc.Add(render.Sentence, title, render.Plainf(": %s passed and none failed.", render.Count(d.Passed, "run")))
	default:
		runs := render.Count(d.Runs(), "run")
		doc.Add(render.Sentence, title, render.Plainf(": %d of %s failed, %s.", d.Failed, runs, d.passRateText()))
		doc.Add(render.Sentence, render.Plain(d.causesText()))
		doc.Add(render.Sentence, render.Plain("Failed "+PhaseWords(d.Phases)+"."))
		if d.WeekBefore.Runs() == 0 {
			doc.Add(render.Aside, render.Plain("No run of the week before is recorded, so a cause marked new may be older."))
		}
		if d.BugsIndexed == 0 {
			doc.Add(render.Aside, render.Plain("The bug index is empty, so a cause with no bug yet may have one."))
		}
	}
	for _, caveat := range d.Caveats() {
		doc.Add(render.Aside, render.Plain(caveat))
	}
	return doc
}

// Caveats returns a sentence on each thing that limits the digest, such as late or incomplete runs.
func (d *Digest) Caveats() []string {
	var caveats []string
	if d.Late > 0 {
		runs := render.Count(d.Late, "run")
		caveats = append(caveats, "This includes "+runs+" that ended earlier, recorded after the last digest was made.")
	}
	if d.Incomplete > 0 {
		runs := render.Count(d.Incomplete, "failed run")
		caveats = append(caveats, runs+" could be read only in part, so a cause may be missing.")
	}
	if d.ControllerDown {
		caveats = append(caveats, "The release controller did not answer, so blocking jobs and suspects may be missing.")
	}
	return caveats
}

func (c Comparison) passRateText() string {
	if c.WeekBefore.Runs() == 0 {
		return fmt.Sprintf("%d%% passed", c.Percent())
	}
	return fmt.Sprintf("%d%% passed against %d%% the week before", c.Percent(), c.WeekBefore.Percent())
}

func (d *Digest) causesText() string {
	text := fmt.Sprintf("%d%% of the failures are explained", d.PercentExplained())
	summary, noun := "%s, by %s: %s.", "cause"
	if d.Shallow > 0 {
		text += fmt.Sprintf(", and another %d%% show only a symptom or a test's name", percent(d.Shallow, d.Failed))
		summary, noun = "%s. They fall into %s: %s.", "group"
	}
	known := len(d.Groups) - len(d.In(Unexplained))
	if known == 0 {
		return text + "."
	}
	counts := []string{fmt.Sprintf("%d new", d.Count(New))}
	if n := d.Count(Rising); n > 0 {
		counts = append(counts, fmt.Sprintf("%d rising", n))
	}
	if n := d.Unfiled(); n > 0 {
		counts = append(counts, fmt.Sprintf("%d in the product with no bug yet", n))
	}
	if fixed := d.FixedBefore(); fixed != "" {
		counts = append(counts, "counting "+fixed)
	}
	return fmt.Sprintf(summary, text, render.Count(known, noun), strings.Join(counts, ", "))
}

// FixedBefore counts the Unfiled causes that were fixed once, as in "1 regression and 2 missing backports", or is "".
func (d *Digest) FixedBefore() string {
	var counts []string
	for _, relation := range []report.Relation{report.Regression, report.MissingBackport} {
		n := d.count(func(g Group) bool { return isUnfiled(g) && len(g.Bugs) > 0 && g.Bugs[0].Relation == relation })
		if n > 0 {
			counts = append(counts, render.Count(n, strings.ReplaceAll(string(relation), "-", " ")))
		}
	}
	return strings.Join(counts, " and ")
}

// PhaseWords lists phases, as in "3 before the upgrade, 6 during the upgrade".
func PhaseWords(phases []Phase) string {
	if len(phases) == 1 {
		return phases[0].Name
	}
	var words []string
	for _, p := range phases {
		words = append(words, fmt.Sprintf("%d %s", p.Failed, p.Name))
	}
	return strings.Join(words, ", ")
}

// parts returns the detail, in pieces that each fit a Slack message.
func (d *Digest) parts(limit int) []Message {
	if d.quiet() {
		return nil
	}
	parts := []Message{{Doc: d.upgradePathsSection()}}
	for _, section := range Sections() {
		groups := d.In(section)
		m := Message{Groups: first(groups, limit)}
		if len(groups) > 0 {
			m.Add(render.Heading, render.Plain(heading(section, len(groups), limit)))
		}
		for _, g := range m.Groups {
			m.Doc = append(m.Doc, g.detail(d.Made)...)
		}
		parts = append(parts, m)
	}
	parts = append(parts, Message{d.gone(), first(d.Gone, maxListItems)})
	return slices.DeleteFunc(parts, func(m Message) bool { return len(m.Doc) == 0 })
}

func heading(s Section, n, limit int) string {
	if n > limit {
		return fmt.Sprintf("%s (top %d of %d)", s.Heading(), limit, n)
	}
	return s.Heading()
}

func (d *Digest) upgradePathsSection() render.Doc {
	var doc render.Doc
	if len(d.Paths) > 0 {
		doc.Add(render.Heading, render.Plain("Upgrade paths"))
	}
	for _, p := range first(d.Paths, maxListItems) {
		doc.Add(render.Item, render.Bold(p.Name), render.Plainf(": %s, %s", render.Count(p.Runs(), "run"), p.passRateText()))
	}
	if rest := len(d.Paths) - maxListItems; rest > 0 {
		doc.Add(render.Aside, render.Link("and "+render.Count(rest, "older path"), d.URL))
	}
	return doc
}

func (d *Digest) gone() render.Doc {
	var doc render.Doc
	if len(d.Gone) > 0 {
		doc.Add(render.Heading, render.Plain("Gone"))
	}
	for _, g := range first(d.Gone, maxListItems) {
		doc.Add(render.Item, g.link(), render.Plainf(" · %s the week before", render.Count(g.WeekBefore, "run")))
	}
	if rest := len(d.Gone) - maxListItems; rest > 0 {
		doc.Add(render.Aside, render.Link(fmt.Sprintf("and %d more", rest), d.URL))
	}
	return doc
}

// link returns the group's title, linked to its page.
func (g *Group) link() render.Span { return render.Link(render.Clip(g.Title, titleWidth), g.URL) }

// line returns a group in a line.
func (g *Group) line() []render.Span {
	status := render.Plain(string(g.Status))
	if g.Status == New || g.Status == Rising {
		status.Style = render.Bad
	}
	spans := []render.Span{
		render.Bold(render.Count(g.Count, "run")), render.Plain(", "), status, render.Plain(": "), g.link(),
	}
	if g.Cause != nil && g.Cause.Correction != nil {
		spans = append(spans, render.Plain(" · "+render.CorrectedBy(g.Cause)))
	}
	if g.Blocking {
		spans = append(spans, render.Plain(" · "), render.Bold("blocks payloads"))
	}
	if len(g.Bugs) == 0 {
		return append(spans, render.Plain(" · no bug yet"))
	}
	return slices.Concat(spans, []render.Span{render.Plain(" · ")}, render.Bugs(g.Bugs, 2))
}

const changelog = "changelog"

func (g *Group) detail(now time.Time) render.Doc {
	var doc render.Doc
	doc.Add(render.Item, g.line()...)
	if quote := g.Quote(); quote != "" {
		doc.Add(render.Quote, render.Plain(quote))
	}
	doc.Add(render.Under, render.Plain(strings.Join(g.Facts(now), " · ")))
	if c := g.Change; c != nil && c.LastGood != "" {
		spans := []render.Span{render.Plainf("Last good %s, first bad %s", c.LastGood, c.FirstBad)}
		if c.Changelog != "" {
			spans = append(spans, render.Plain(": "), render.Link(changelog, c.Changelog))
		}
		doc.Add(render.Under, spans...)
	}
	doc = append(doc, g.suspectLines()...)
	for _, run := range g.Examples() {
		doc.Add(render.Under, render.Span{Text: run.Name + "/" + run.BuildID, Short: ShortJob(run.Name), URL: run.URL})
	}
	return doc
}

// Examples returns the runs that messages name. The title and the cause are those of the first.
func (g *Group) Examples() []history.FailedRun {
	sameJob := func(a, b history.FailedRun) bool { return a.Name == b.Name }
	return slices.CompactFunc(slices.Clone(first(g.Runs, maxExamples)), sameJob)
}

// Facts returns what is known of a group besides its cause and count, in phrases.
func (g *Group) Facts(now time.Time) []string {
	var facts []string
	if g.Count > 1 {
		facts = append(facts, render.Count(g.Jobs, "job"))
	}
	if len(g.Runs) > g.Count && g.Count > 0 {
		facts = append(facts, render.Count(len(g.Runs), "run")+" if child runs are counted too")
	}
	facts = append(facts, PhaseWords(g.Phases))
	if g.Concentration != "" {
		facts = append(facts, g.Concentration)
	}
	inferred := slices.DeleteFunc(slices.Clone(g.Runs), func(f history.FailedRun) bool { return !f.Inferred })
	if len(inferred) > 0 {
		facts = append(facts, render.Count(len(inferred), "run")+" with only its symptom")
	}
	if g.WeekBefore > 0 {
		facts = append(facts, render.Count(g.WeekBefore, "run")+" the week before")
	}
	seen := "first seen " + render.Day(g.First, now)
	if g.Payload != "" && (g.Change == nil || g.Change.LastGood == "") {
		seen += " in " + g.Payload
	}
	facts = append(facts, seen)
	if g.Muted != nil {
		facts = append(facts, "muted until "+render.Day(g.Muted.Until, now))
	}
	return facts
}

var jobBoilerplate = regexp.MustCompile(`^(?:periodic|pull|branch)-ci-(?:openshift-)?(?:release-(?:main|master)-)?` +
	`|-release-openshift-release-analysis-aggregator$`)

// ShortJob returns a job's name without the words that nearly all share.
func ShortJob(name string) string { return jobBoilerplate.ReplaceAllString(name, "") }

func first[T any](s []T, n int) []T { return s[:min(len(s), n)] }
