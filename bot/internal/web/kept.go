package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/input"
	"github.com/prow-lookout/lookout/internal/output/page"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

const (
	// pasteLifetime is how long the answer to a paste is kept, unless runs are kept for less.
	pasteLifetime = 30 * history.Day
	contextLines  = 3
)

// keep stores the answer to a text, and returns the path of its page.
func (s *site) keep(ctx context.Context, answer *report.Report) (path string, err error) {
	var subjects []string
	for _, subject := range outbox.About(answer) {
		subjects = append(subjects, string(subject))
	}
	lifetime := min(pasteLifetime, cmp.Or(s.Config.History.Retention(), pasteLifetime))
	id, err := s.History.KeepPaste(ctx, history.Paste{Report: answer, Expires: s.History.Now().Add(lifetime)}, subjects)
	return page.PastePath(id), err
}

// addContext gives each quote from a pasted text the lines around it, on the sides where it has none.
func addContext(r *report.Report, text string) {
	// The text is redacted as a whole, because a credential may span more lines than are shown.
	lines := strings.Split(redact.String(text), "\n")
	for _, cause := range slices.Concat(r.Causes, r.Symptoms, r.Notes) {
		for i, e := range cause.Evidence {
			if e.File == pasteName && 0 < e.Line && e.Line <= len(lines) {
				cause.Evidence[i] = withContext(e, lines)
			}
		}
	}
}

func withContext(e report.Evidence, lines []string) report.Evidence {
	if len(e.Before) == 0 {
		e.Before = maskedLines(lines[max(0, e.Line-1-contextLines) : e.Line-1])
	}
	if len(e.After) == 0 {
		after := lines[e.Line:]
		// A quote of wrapped lines goes on past the line that it cites.
		isQuoted := func(line string) bool { return line != "" && strings.Contains(e.Text, line) }
		for len(after) > 0 && isQuoted(render.Clean(after[0])) {
			after = after[1:]
		}
		e.After = maskedLines(after[:min(len(after), contextLines)])
	}
	return e
}

// maskedLines returns redacted lines as they may be shown beside a quote, or nil if all are blank.
func maskedLines(lines []string) []string {
	var plain []string
	for _, line := range lines {
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		plain = append(plain, indent+render.Clean(line))
	}
	if strings.TrimSpace(strings.Join(plain, "")) == "" {
		return nil
	}
	masked := redact.ContextLines(plain)
	for i, line := range masked {
		masked[i] = render.Clip(line, report.MaxQuote)
	}
	return masked
}

// A keptAnswer has the JSON form of its report.
type keptAnswer struct{ history.Paste }

func (k keptAnswer) MarshalJSON() ([]byte, error) { return k.Report.MarshalJSON() }

func (k keptAnswer) page() page.Page { return page.Kept(k.Paste) }

func (s *site) kept(r *http.Request) (keptAnswer, error) {
	paste, err := s.History.Paste(r.Context(), r.PathValue("id"))
	if err == nil {
		err = s.keepPublic(r.Context(), paste.Report)
	}
	if errors.Is(err, history.ErrNotFound) {
		err = refuse(http.StatusNotFound,
			"No answer is kept at this address. It may have expired. Paste the text under Triage to get a new one.")
	}
	return keptAnswer{paste}, err
}

// keepPublic removes from a kept answer the prior bugs that are no longer public. It returns
// history.ErrNotFound if the answer is that of a run or a bug which has since become restricted.
func (s *site) keepPublic(ctx context.Context, r *report.Report) error {
	errs := []error{s.checkRunIsPublic(ctx, r.Run), s.checkBugIsPublic(ctx, r.Input)}
	isWithdrawn := func(b report.Bug) bool {
		if b.Title == "" { // it was not in the index, so only its id is shown
			return false
		}
		_, err := s.Bugs.Get(ctx, b.ID, public())
		if !errors.Is(err, bugs.ErrNotFound) {
			errs = append(errs, err)
		}
		return err != nil
	}
	r.Bugs = slices.DeleteFunc(r.Bugs, isWithdrawn)
	if r.Payload != nil {
		for i, incident := range r.Payload.Incidents {
			r.Payload.Incidents[i].Bugs = slices.DeleteFunc(incident.Bugs, isWithdrawn)
		}
	}
	for _, linked := range r.Linked {
		errs = append(errs, s.keepPublic(ctx, linked))
	}
	return errors.Join(errs...)
}

func (s *site) checkRunIsPublic(ctx context.Context, run *report.Run) error {
	if run == nil {
		return nil
	}
	isRecorded, err := s.History.Recorded(ctx, run.Job, run.BuildID)
	if isRecorded {
		_, err = s.History.Report(ctx, run.Job, run.BuildID, public())
	}
	return err
}

// checkBugIsPublic checks the input of an answer, which need not be a bug's link or key.
func (s *site) checkBugIsPublic(ctx context.Context, name string) error {
	isRestricted, err := s.Bugs.IsRestricted(ctx, input.BugID(name), public())
	if isRestricted {
		return history.ErrNotFound
	}
	return err
}
