package web

import (
	"errors"
	"net/http"

	"github.com/prow-lookout/lookout/bot/internal/recorded"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/output/page"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

// public is the clearance of every visitor.
func public() report.Clearance { return nil }

func (s *site) run(r *http.Request) (*report.Report, error) {
	run, err := recorded.Report(r.Context(), s.History, s.Bugs, r.PathValue("job"), r.PathValue("build"), public())
	if errors.Is(err, history.ErrNotFound) {
		return nil, refuse(http.StatusNotFound,
			"No such public run is recorded. Paste its link under Triage to have it read.")
	}
	if err == nil {
		s.fillSuspects(r.Context(), run)
	}
	return run, err
}

// titledGroup returns a group with its title and cause, and the report that the cause is from.
func (s *site) titledGroup(r *http.Request) (*page.Group, *report.Report, error) {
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
		return nil, nil, refuse(http.StatusNotFound, "No public run of this group is recorded.")
	}
	if err != nil {
		return nil, nil, err
	}
	g := &page.Group{Title: runs.CommonestTitle(), Group: runs, Cause: last.Top(), Bugs: []report.Bug{}}
	if g.Cause != nil && g.Cause.Correction != nil {
		g.Title = g.Cause.Title
	}
	return g, last, nil
}

func (s *site) group(r *http.Request) (*page.Group, error) {
	ctx := r.Context()
	g, last, err := s.titledGroup(r)
	if err != nil || g.Cause == nil {
		return g, err
	}
	if g.Cause.Category != report.Infra {
		g.Change, err = s.History.WhatChanged(ctx, g.Seen.Group, s.Config.History.ReleaseController, public())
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
	last.Remarks = nil // only those on the bugs and the suspects belong on the group's page
	err = s.Bugs.Annotate(ctx, last, bugs.Subject{}, public())
	g.Bugs = append(g.Bugs, last.Bugs...)
	last.Seen = &g.Seen
	s.fillSuspects(ctx, last)
	g.Suspects = last.Suspects
	g.Remarks = last.Remarks
	return g, err
}
