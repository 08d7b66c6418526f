// Package payload triages a release payload: which jobs failed, which incidents they make up,
// since when, which pull requests may be to blame, and whether to revert or to retry.
//
// No answer is stored. Each is put together from the recorded runs and from what package
// source keeps, so it follows the audience, corrections and `lookout forget`.
package payload

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/payload/source"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// A Triager answers for payloads. It is safe for concurrent use.
type Triager struct {
	Config     *config.Config
	Signatures *signatures.Library
	Source     *source.Source
	// History may be nil.
	History *history.History
}

// StoredOnly returns a Triager that contacts neither the release controller nor GitHub.
func (t Triager) StoredOnly() *Triager {
	t.Source = t.Source.StoredOnly()
	return &t
}

// A Request is one triage. Progress and Partial are called on the goroutine that called Triage.
type Request struct {
	Tag       payloadtag.Tag
	Clearance report.Clearance
	// ReadRun returns the report of a run. It is called from several goroutines,
	// and may pass a first answer to early before it returns.
	ReadRun func(link string, early func(*report.Report)) (*report.Report, error)
	// Unread returns the entry for something that an error kept from being read.
	Unread   func(what string, err error) report.Unread
	Progress func(doing string)
	// Partial, if set, gets a first answer, at most once.
	Partial func(*report.Report)
}

// A triage is the state of one request.
type triage struct {
	*Triager
	Request
	timeline *timeline
	runs     *runs
	// windows and laterPulls hold each changelog that was asked for: for suspects, and for their remedies.
	windows    map[span]*window
	laterPulls map[span][]source.Pull
	// lesserUnread is about informing jobs and other payloads. It is listed after unread.
	unread, lesserUnread []report.Unread
	remarks              []string
}

func (t *Triager) newTriage(req Request) *triage {
	return &triage{Triager: t, Request: req, windows: map[span]*window{}, laterPulls: map[span][]source.Pull{}}
}

// Triage reports on a payload. What cannot be read is listed in the report, and is no error.
func (t *Triager) Triage(ctx context.Context, req Request) *report.Report {
	tr := t.newTriage(req)
	tr.Progress("asking the release controller")
	tr.loadTimeline(ctx)

	tr.Progress("reading the failed jobs")
	attempts := tr.chooseAttempts()
	tr.runs = startReading(req.ReadRun, attempts, tr.earlierLinks(attempts))
	if req.Partial != nil && len(attempts) > 0 {
		tr.runs.waitForFirstAnswer()
		req.Partial(tr.firstAnswer(attempts))
	}
	tr.runs.wait()

	tr.Progress("comparing with the pull requests")
	incidents := tr.incidents(attempts)
	for _, in := range incidents {
		tr.findSuspects(ctx, in)
	}
	for _, in := range incidents { // after all suspects, whose changelogs matter more if the controller gets busy
		tr.findRemedies(ctx, in)
	}
	slices.SortStableFunc(incidents, compareIncidents)
	tr.listUnreadRuns(attempts)
	return tr.report(attempts, incidents)
}

// firstAnswer lists the failures and the causes that are known so far.
func (tr *triage) firstAnswer(attempts []attempt) *report.Report {
	r := tr.report(attempts, tr.incidents(attempts))
	r.Partial = true
	r.Payload.Advice = report.Investigate
	r.Payload.Next = ""
	for i := range r.Payload.Incidents {
		r.Payload.Incidents[i].Advice = report.Investigate
	}
	return r
}

func (tr *triage) gap(what string, err error) report.Unread {
	u := tr.Unread(what, err)
	u.Transient = u.Transient || errors.Is(err, source.ErrUnavailable)
	return u
}

func (tr *triage) addUnread(what string, err error) { tr.unread = append(tr.unread, tr.gap(what, err)) }

func (tr *triage) addLesserUnread(what string, err error) {
	tr.lesserUnread = append(tr.lesserUnread, tr.gap(what, err))
}

func (tr *triage) remark(text string) {
	if text = redact.String(text); !slices.Contains(tr.remarks, text) {
		tr.remarks = append(tr.remarks, text)
	}
}

// applyBlocking lets history.blocking, if it is set, say which jobs block instead of the controller.
func (t *Triager) applyBlocking(r *source.Release) {
	patterns := t.Config.History.Blocking
	if len(patterns) == 0 {
		return
	}
	for i, job := range r.Jobs {
		r.Jobs[i].Blocking = slices.ContainsFunc(patterns, func(pattern string) bool {
			re := regexp.MustCompile(pattern) // the configuration was validated
			return re.MatchString(job.Name) || re.MatchString(job.ProwName())
		})
	}
}
