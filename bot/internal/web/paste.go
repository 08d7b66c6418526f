package web

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout"
	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/input"
	"github.com/prow-lookout/lookout/internal/output/page"
	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

const (
	// pasteName is the file that quotes from a pasted text cite.
	pasteName = "the paste"
	maxPaste  = 8 << 20
	// maxForm leaves room for a browser's encoding of the text, and for giving back a text that is too long.
	maxForm             = 4 * maxPaste
	maxConcurrentPastes = 2
	pasteTimeout        = 10 * time.Minute
)

// paste answers the form by leading to a page whose address can be passed on.
func (s *site) paste(w http.ResponseWriter, r *http.Request) {
	text, err := pastedText(w, r)
	var answer *report.Report
	if err == nil {
		answer, err = s.triage(w, r, text)
	}
	if err != nil {
		why := s.explain(r, err)
		s.show(w, r, why.status, page.Paste(redact.String(text), why.text))
		return
	}
	if answer.Payload != nil {
		s.showPastedPayload(w, r, answer)
		return
	}
	// A run's own page would not say that the run could not be read this time.
	if !slices.Contains(answer.Remarks, history.FromRecord) {
		if path, ok := s.runPage(r.Context(), strings.TrimSpace(text)); ok {
			redirect(w, path)
			return
		}
	}
	addContext(answer, text)
	path, err := s.keep(r.Context(), answer)
	if err != nil {
		s.Logger.Error("the answer to a paste was not kept", "error", err)
		answer.Remarks = append(answer.Remarks, "this answer could not be kept, so it has no link to pass on")
		s.show(w, r, http.StatusOK, page.Run(answer))
		return
	}
	redirect(w, path)
}

// pastedText returns the text in the form's box. It also returns one that is too long, if it could be read.
func pastedText(w http.ResponseWriter, r *http.Request) (string, error) {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	err := r.ParseForm()
	if err == nil {
		err = r.ParseMultipartForm(maxForm)
	}
	if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return "", bodyError(err)
	}
	// A browser sends every line break as CRLF.
	text := strings.ReplaceAll(r.PostForm.Get("input"), "\r\n", "\n")
	if len(text) > maxPaste {
		return text, tooLong()
	}
	return text, nil
}

func tooLong() error {
	return refuse(http.StatusRequestEntityTooLarge,
		"That is over %d MiB. Paste a part of it, or give the file to `lookout triage`.", maxPaste>>20)
}

// runPage returns the path of a run's page, if text is just a link to a recorded public run.
func (s *site) runPage(ctx context.Context, text string) (path string, ok bool) {
	run, err := ref.ParseRun(text)
	if err != nil || !input.IsReference(text) {
		return "", false
	}
	if _, err := s.History.Report(ctx, run.Job, run.BuildID, public()); err != nil {
		return "", false
	}
	return page.RunPath(run.Job, run.BuildID), true
}

func (s *site) pasteJSON(w http.ResponseWriter, r *http.Request) {
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPaste))
	err = bodyError(err)
	var answer *report.Report
	if err == nil {
		answer, err = s.triage(w, r, string(text))
	}
	if err != nil {
		s.fail(w, r, err)
		return
	}
	s.writeJSON(w, r, http.StatusOK, answer)
}

// bodyError turns an error from reading a request's body into a refusal. Nil stays nil.
func bodyError(err error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLong()
	}
	if err != nil {
		return refuse(http.StatusBadRequest, "The request could not be read: %v", err)
	}
	return nil
}

// triage answers for a link, a key or a text. No text is ever taken for a path.
func (s *site) triage(w http.ResponseWriter, r *http.Request, text string) (*report.Report, error) {
	if strings.TrimSpace(text) == "" {
		return nil, refuse(http.StatusBadRequest, "Paste a link or an error first.")
	}
	select {
	case s.triages <- struct{}{}:
		defer func() { <-s.triages }()
	default:
		w.Header().Set("Retry-After", "10")
		return nil, refuse(http.StatusTooManyRequests, "Lookout is busy with other pastes. Try again in a moment.")
	}
	ctx, cancel := context.WithTimeout(r.Context(), pasteTimeout)
	defer cancel()
	// A must-gather can take longer than a server's usual write timeout.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(pasteTimeout + time.Minute))

	answer, err := s.Lookout.Do(ctx, lookout.Request{Name: pasteName, Text: text, Clearance: public()})
	switch {
	case err == nil:
		return answer, nil
	case errors.Is(err, pipeline.ErrRestricted):
		return nil, refuse(http.StatusForbidden, "That is restricted, and these pages show only what is public.")
	case pipeline.Temporary(err):
		return nil, refuse(http.StatusBadGateway, "%s", redact.String(err.Error()))
	default:
		return nil, refuse(http.StatusUnprocessableEntity, "%s", redact.String(err.Error()))
	}
}
