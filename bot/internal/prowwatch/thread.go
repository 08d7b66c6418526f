package prowwatch

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/bot/internal/queue"
	"github.com/prow-lookout/lookout/bot/internal/slackpost"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/report"
)

const (
	// maxThreadAge is how long a thread takes further runs. A cause that lasts longer
	// gets a new thread, since nobody sees an edit to yesterday's message.
	maxThreadAge = 24 * time.Hour
	// maxEditGap is the longest wait between two edits of a thread.
	maxEditGap = 15 * time.Minute
	// firstEditGap is how soon a thread of notices is first brought up to date.
	firstEditGap  = 2 * time.Second
	maxListedRuns = 20
)

// updateThread shows a group's pending alerts, in its open thread or in a new one.
func (w *Watcher) updateThread(ctx context.Context, req queue.Request[alertGroup]) error {
	g := req.Args
	now := w.deps.Queue.Now()
	shown, pending, err := w.threadAlerts(ctx, g, now)
	if err != nil || len(pending) == 0 {
		return err
	}
	if len(shown) > 0 {
		if wait := g.nextEdit(shown).Sub(now); wait > 0 {
			return queue.Snooze(wait)
		}
	} else if allRepliedTo(pending) {
		return nil
	}

	all := slices.Concat(shown, pending)
	first := all[0]
	r, err := w.headReport(ctx, g.Channel, first.job, first.buildID)
	if err != nil {
		return err
	}
	if r == nil {
		// The run was forgotten, or the channel has lost its clearance. Start again without it.
		if err := w.deleteThread(ctx, first); err != nil {
			return err
		}
		return queue.Snooze(0)
	}
	return w.putThread(ctx, pending, first.key(), w.threadPosts(g, r, all), now)
}

// headReport is reportFor for the run that a thread shows, which gets its suspects if its cause is new.
func (w *Watcher) headReport(ctx context.Context, channel, job, buildID string) (*report.Report, error) {
	r, err := w.reportFor(ctx, channel, job, buildID)
	if r != nil && err == nil {
		w.deps.Pipeline.FillSuspects(ctx, r, w.deps.Config.Audiences.Clearance(slackpost.To(channel)))
	}
	return r, err
}

func allRepliedTo(alerts []alert) bool {
	return !slices.ContainsFunc(alerts, func(a alert) bool { return a.thread != repliedTo })
}

// putThread adds alerts to a thread and stores the thread's posts, in one transaction.
func (w *Watcher) putThread(
	ctx context.Context, added []alert, thread string, posts []outbox.Post, now time.Time,
) error {
	return w.deps.DB.Update(ctx, func(tx *sql.Tx) error {
		for _, a := range added {
			if err := markShown(ctx, tx, a, thread, now); err != nil {
				return err
			}
		}
		for _, p := range posts {
			if err := w.deps.Outbox.PutTx(ctx, tx, p); err != nil {
				return err
			}
		}
		return nil
	})
}

// nextEdit returns when a thread that shows these alerts may next be edited. The more alerts
// it shows, the rarer the edits, so that one cause cannot spend the channel's budget.
func (g alertGroup) nextEdit(shown []alert) time.Time {
	n := len(shown)
	opened := time.Unix(shown[0].shownAt, 0)
	edited := time.Unix(shown[n-1].shownAt, 0)
	gap := min(time.Duration(n*n)*time.Second, maxEditGap)
	if g.Notices {
		// People see each notice arrive, so a young thread keeps up whatever its size.
		gap = min(gap, max(edited.Sub(opened), firstEditGap))
	}
	return edited.Add(gap)
}

// threadAlerts returns a group's alerts. shown are those in its open thread, starting
// with the one that opened it. pending are those in no thread yet, oldest first.
func (w *Watcher) threadAlerts(ctx context.Context, g alertGroup, now time.Time) (shown, pending []alert, err error) {
	all, err := w.selectAlerts(ctx, `channel = $1 AND cause = $2 AND (thread = '' OR shown > $3)`,
		g.Channel, g.Cause, now.Add(-maxThreadAge).Unix())
	if err != nil {
		return nil, nil, err
	}
	var joined []alert // in a thread that another alert opened
	for _, a := range all {
		switch a.thread {
		case "", repliedTo:
			pending = append(pending, a)
		case a.key(): // the last alert to open a thread has the open one
			shown = []alert{a}
		default:
			joined = append(joined, a)
		}
	}
	for _, a := range joined {
		if len(shown) > 0 && a.thread == shown[0].thread {
			shown = append(shown, a)
		}
	}
	slices.SortStableFunc(pending, func(a, b alert) int { return cmp.Compare(a.finishedAt, b.finishedAt) })
	return shown, pending, nil
}

// threadPosts returns a thread's first message, which has a running count and r, the
// report of all[0]. If there are several alerts, a reply that lists them follows.
func (w *Watcher) threadPosts(g alertGroup, r *report.Report, all []alert) []outbox.Post {
	frame := slackpost.Frame{Above: g.countLine(all)}
	if page := w.deps.Config.Web.RunURL(r.Run.Job, r.Run.BuildID); page != "" {
		frame.Below.Add(render.Aside, render.FullReportLink(page))
	}
	head := outbox.Post{
		To:               slackpost.To(g.Channel),
		Key:              "route:" + all[0].key(),
		Body:             slackpost.Answer(r, frame),
		About:            outbox.About(r),
		DropIfOverBudget: true,
	}
	if len(all) == 1 {
		return []outbox.Post{head}
	}
	list, about := w.runList(g, all)
	reply := outbox.Post{
		To:               head.To,
		Key:              head.Key + ":runs",
		ParentKey:        head.Key,
		Body:             slackpost.Body(list.Slack()),
		About:            about,
		DropIfOverBudget: true,
	}
	return []outbox.Post{head, reply}
}

// countLine returns the line above the first run's report, if there is anything to count.
func (g alertGroup) countLine(all []alert) render.Doc {
	var d render.Doc
	if len(all) == 1 {
		if all[0].streak > 1 {
			d.Add(render.Sentence, render.Bold(fmt.Sprintf("Failed %d times in a row.", all[0].streak)))
		}
		return d
	}
	jobs := map[string]bool{}
	earliest := all[0].finishedAt
	for _, a := range all {
		jobs[a.job] = true
		earliest = min(earliest, a.finishedAt)
	}
	count := fmt.Sprintf("Same cause in %s of %s", render.Count(len(all), "run"), render.Count(len(jobs), "job"))
	if strings.HasPrefix(g.Cause, noCausePrefix) {
		count = render.Count(len(all), "failure") + " of this job with no cause found"
	}
	d.Add(render.Sentence,
		render.Bold(count), render.Plain(" since "+formatTime(earliest)+", listed in the thread. The first:"))
	return d
}

// runList lists the newest runs of a thread, and returns the runs that it names.
func (w *Watcher) runList(g alertGroup, all []alert) (d render.Doc, about []outbox.Subject) {
	newestFirst := func(a, b alert) int { return cmp.Compare(b.finishedAt, a.finishedAt) }
	newest := slices.SortedStableFunc(slices.Values(all), newestFirst)
	d.Add(render.Heading, render.Plain(render.Count(len(all), "run")+", newest first"))
	for _, a := range newest[:min(len(newest), maxListedRuns)] {
		spans := []render.Span{render.Link(a.job, a.url), render.Plain(" " + formatTime(a.finishedAt))}
		if a.streak > 1 {
			spans = append(spans, render.Plainf(", %d in a row", a.streak))
		}
		d.Add(render.Item, spans...)
		about = append(about, outbox.Run(a.job, a.buildID))
	}
	if more := len(all) - maxListedRuns; more > 0 {
		d.Add(render.Aside, render.Link(fmt.Sprintf("and %d earlier", more), w.deps.Config.Web.GroupURL(g.Cause)))
	}
	return d, about
}

func formatTime(unix int64) string { return time.Unix(unix, 0).UTC().Format("2 Jan 15:04Z") }
