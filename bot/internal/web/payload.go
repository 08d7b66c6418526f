package web

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/output/page"
	"github.com/prow-lookout/lookout/internal/payload"
	"github.com/prow-lookout/lookout/internal/payload/source"
	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/report"
)

// How much the list of payloads shows.
const (
	listedStreams  = 30
	listedPayloads = 12
)

// askedTag returns the payload that a request names. A published release needs its stream as a parameter.
func askedTag(r *http.Request) (payloadtag.Tag, error) {
	name := r.PathValue("tag")
	tag, ok := payloadtag.Parse(name)
	if stream := r.FormValue("stream"); stream != "" {
		tag, ok = payloadtag.ParseLink(&url.URL{Path: payloadtag.Tag{Name: name, Stream: stream}.Path()})
	}
	if !ok {
		return tag, refuse(http.StatusNotFound, "That is not a payload's tag, such as 4.22.0-0.nightly-2026-03-20-053450.")
	}
	return tag, nil
}

// payload serves a payload's page or its JSON. The page of an unknown one offers to fetch it.
func (s *site) payload(w http.ResponseWriter, r *http.Request) {
	tag, err := askedTag(r)
	var answer *report.Report
	if err == nil {
		answer, err = s.Lookout.Pipeline().StoredPayload(r.Context(), tag, pipeline.Options{Clearance: public()})
	}
	if err != nil {
		s.fail(w, r, err)
		return
	}
	switch p := s.withRecent(r.Context(), answer); {
	case wantsJSON(r) && p.IsUnknown():
		s.fail(w, r, refuse(http.StatusNotFound, "Nothing is stored of this payload. POST its tag to %s/triage.", apiPrefix))
	case wantsJSON(r):
		s.writeJSON(w, r, http.StatusOK, p)
	case p.IsUnknown():
		answer.Unread = nil // it would only say so again
		s.show(w, r, http.StatusNotFound, p.Page())
	default:
		s.show(w, r, http.StatusOK, p.Page())
	}
}

func tagOf(p *report.Payload) payloadtag.Tag { return payloadtag.Tag{Name: p.Tag, Stream: p.Stream} }

func (s *site) withRecent(ctx context.Context, answer *report.Report) *page.Payload {
	return &page.Payload{
		Report:   answer,
		Recent:   page.ResultsOf(s.payloads.Recent(ctx, tagOf(answer.Payload), public())),
		CanFetch: !s.Lookout.Pipeline().Offline,
	}
}

// showPastedPayload leads to a payload's page, unless only this answer can say why a part of it is missing.
func (s *site) showPastedPayload(w http.ResponseWriter, r *http.Request, answer *report.Report) {
	if _, hasGap := pipeline.Interrupted(answer); hasGap || answer.Payload.Phase == "" {
		s.show(w, r, http.StatusOK, s.withRecent(r.Context(), answer).Page())
		return
	}
	redirect(w, page.PayloadPath(tagOf(answer.Payload)))
}

func (s *site) streams(r *http.Request) (page.Streams, error) {
	list := page.Streams{Streams: []page.Stream{}}
	names, err := s.payloads.Source.StoredStreams(r.Context(), listedStreams)
	slices.Sort(names)
	for _, name := range slices.Backward(names) {
		if newest := s.newestPayloads(r.Context(), name); len(newest) > 0 {
			list.Streams = append(list.Streams, page.Stream{Name: name, Payloads: page.ResultsOf(newest)})
		}
	}
	return list, err
}

func (s *site) newestPayloads(ctx context.Context, name string) []*source.Release {
	stream, err := s.payloads.Source.Stream(ctx, name)
	if err != nil { // it expired a moment ago
		return nil
	}
	var newest []*source.Release
	for _, listed := range stream.Tags[:min(len(stream.Tags), listedPayloads)] {
		release, err := s.payloads.Results(ctx, name, listed)
		if err != nil || release.Phase != listed.Phase { // the results were not fetched, or not in this phase
			release = &source.Release{Tag: payloadtag.Tag{Name: listed.Name, Stream: name}, Phase: listed.Phase}
		}
		newest = append(newest, release)
	}
	return newest
}

// fillSuspects gives a run with a new cause its suspects, from what is stored. The report needs its Seen.
func (s *site) fillSuspects(ctx context.Context, r *report.Report) {
	if payload.HasNewCause(r) {
		s.payloads.FillSuspects(ctx, r, public())
	}
}
