package web

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/prow-lookout/lookout/bot/internal/recorded"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/output/page"
	"github.com/prow-lookout/lookout/internal/record/digest"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// public is the clearance of every visitor.
func public() report.Clearance { return nil }

func (s *site) digest(r *http.Request) (*digest.Digest, error) {
	q, err := digest.ParseQuery(r.FormValue("jobs"), r.FormValue("from"), r.FormValue("to"))
	if err == nil {
		q.Batch, err = digest.ParseBatch(r.FormValue("batch"))
	}
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "%v", err)
	}
	return s.digests.Make(r.Context(), q, public())
}

func (s *site) run(r *http.Request) (*report.Report, error) {
	run, err := recorded.Report(r.Context(), s.History, s.Bugs, r.PathValue("job"), r.PathValue("build"), public())
	if errors.Is(err, history.ErrNotFound) {
		return nil, refuse(http.StatusNotFound,
			"No such public run is recorded. Paste its link under Triage to have it read.")
	}
	return run, err
}

func (s *site) group(r *http.Request) (*page.Group, error) {
	ctx := r.Context()
	runs, err := s.History.Group(ctx, r.PathValue("id"), public())
	var last *report.Report
	if err == nil {
		last, err = s.History.Report(ctx, runs.Typical().Name, runs.Typical().BuildID, public())
	}
	if err == nil {
		err = s.History.Correct(ctx, last, public())
	}
	if errors.Is(err, history.ErrNotFound) {
		return nil, refuse(http.StatusNotFound, "No public run of this group is recorded.")
	}
	if err != nil {
		return nil, err
	}
	g := &page.Group{Title: runs.Typical().Title, Group: runs, Cause: last.Top(), Bugs: []report.Bug{}}
	if g.Cause == nil {
		return g, nil
	}
	if g.Cause.Correction != nil {
		g.Title = g.Cause.Title
	}
	if g.Cause.Category != report.Infra {
		g.Change, err = s.History.WhatChanged(ctx, runs.Group, s.Config.History.ReleaseController, public())
		if err != nil {
			return nil, err
		}
	}
	if g.Muted, err = s.History.Muted(ctx, g.Cause.Fingerprint); err != nil {
		return nil, err
	}
	if g.Right, g.Wrong, err = s.History.Votes(ctx, g.Cause.Fingerprint, public()); err != nil {
		return nil, err
	}
	err = s.Bugs.Annotate(ctx, last, bugs.Subject{}, public())
	g.Bugs = append(g.Bugs, last.Bugs...)
	return g, err
}

type signatureList struct {
	Signatures []page.Signature `json:"signatures"`
}

func (l signatureList) page() page.Page { return page.Signatures(l.Signatures) }

func (s *site) signatures(r *http.Request) (signatureList, error) {
	var l signatureList
	usage, err := s.History.Usage(r.Context(), public())
	if err != nil {
		return l, err
	}
	for _, sig := range s.Signatures.Catalogue().All() {
		u := usage[sig.ID]
		l.Signatures = append(l.Signatures, page.Signature{
			ID:       sig.ID,
			Title:    sig.Title,
			Role:     string(sig.Role),
			Category: sig.Category,
			Usage:    u,
			Noisy:    sig.Role == signatures.Cause && !sig.Transient && history.Noisy(u.Failed, u.Passed),
		})
	}
	// Signatures that need attention come first.
	urgency := func(s page.Signature) int {
		if s.Noisy || s.Doubted() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(l.Signatures, func(a, b page.Signature) int {
		return cmp.Or(urgency(a)-urgency(b), b.Failed-a.Failed)
	})
	return l, nil
}
