package history

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/report"
)

// An Origin is where a group was first seen, in any job.
type Origin struct {
	First time.Time `json:"first"`
	// Payload is that of the first run, if it is known exactly.
	Payload string `json:"first_payload,omitempty"`
}

// Origins returns the origins of the groups that the audience may see.
func (h *History) Origins(ctx context.Context, groups []string, audience report.Clearance) (map[string]Origin, error) {
	origins := map[string]Origin{}
	scan := func(rows *sql.Rows) error {
		var group, version string
		var end int64
		if err := rows.Scan(&group, &end, &version); err != nil {
			return err
		}
		origins[group] = Origin{First: unix(end), Payload: payloadName(version)}
		return nil
	}
	const groupsPerQuery = 500
	for chunk := range slices.Chunk(groups, groupsPerQuery) {
		var p params
		var values []string
		for _, group := range chunk {
			values = append(values, "("+p.add(group)+")")
		}
		query := `WITH wanted (grp) AS (VALUES ` + strings.Join(values, ", ") + `)
			SELECT wanted.grp, finished, to_version FROM wanted JOIN history_runs ON id = (SELECT id FROM history_runs earliest
				WHERE earliest.grp = wanted.grp AND ` + p.visible("earliest.restriction", audience) + `
				ORDER BY earliest.finished LIMIT 1)`
		if err := store.EachRow(ctx, h.db.Reader, scan, query, p...); err != nil {
			return nil, fmt.Errorf("find the groups' first runs: %w", err)
		}
	}
	return origins, nil
}

// payloadName returns a run's version, or "" if that is one such as "4.22", which names no payload.
func payloadName(version string) string {
	if version == firstMatch(minorVersion, version) {
		return ""
	}
	return version
}

// A Change names the two payloads between which a cause appeared.
type Change struct {
	// LastGood is the newest earlier payload of the stream on which a job that
	// now shows the cause passed. It is "" if there is none.
	LastGood string `json:"last_good,omitempty"`
	FirstBad string `json:"first_bad"`
	// Changelog links the release controller's list of what came between them.
	Changelog string `json:"changelog,omitempty"`
}

// streamOf returns the release stream of a version, or "" if it is no build. The builds of one stream sort by age.
func streamOf(version string) string {
	tag, _ := payloadtag.Parse(version)
	return tag.Stream
}

// WhatChanged returns the payloads between which a group began, in the stream where it was
// first seen. It returns nil if no early run of the group names its payload. controller is
// the release controller's address, with ARCH for the architecture, or "".
func (h *History) WhatChanged(
	ctx context.Context, group, controller string, audience report.Clearance,
) (*Change, error) {
	start, err := h.findOnset(ctx, group, audience)
	if err != nil || start.stream == "" {
		return nil, wrap("find the first bad payload", err)
	}
	c := &Change{FirstBad: start.firstBad}
	c.LastGood, err = h.lastGoodPayload(ctx, start)
	if c.LastGood != "" {
		c.Changelog = payloadtag.Tag{Name: c.FirstBad, Stream: start.stream}.ChangelogLink(controller, c.LastGood)
	}
	return c, wrap("find the last good payload", err)
}

// An onset describes a group's early runs in the release stream where it was first seen.
type onset struct {
	stream   string // "" if no early run names its payload
	firstBad string
	began    time.Time
	jobs     []int64
}

func (h *History) findOnset(ctx context.Context, group string, audience report.Clearance) (onset, error) {
	const earlyRuns = 200
	var o onset
	scan := func(rows *sql.Rows) error {
		var job, end int64
		var version string
		if err := rows.Scan(&job, &end, &version); err != nil {
			return err
		}
		stream := streamOf(version)
		if stream == "" {
			return nil
		}
		if o.stream == "" {
			o = onset{stream: stream, firstBad: version, began: unix(end)}
		}
		if stream == o.stream {
			o.firstBad = min(o.firstBad, version)
			o.jobs = append(o.jobs, job)
		}
		return nil
	}
	p := params{group, earlyRuns}
	query := `SELECT job, finished, to_version FROM history_runs
		WHERE grp = $1 AND ` + p.visible("restriction", audience) + ` ORDER BY finished LIMIT $2`
	err := store.EachRow(ctx, h.db.Reader, scan, query, p...)
	return o, err
}

// lastGoodPayload returns the newest payload before the first bad one on which one of the onset's jobs passed, or "".
func (h *History) lastGoodPayload(ctx context.Context, o onset) (string, error) {
	const lookback = 30 * Day
	// A slow run of an older payload can end after the first failure does.
	from, to := o.began.Add(-lookback), o.began.Add(Day)
	passed, err := store.Column[string](ctx, h.db.Reader, `SELECT DISTINCT to_version FROM history_runs
		WHERE job IN `+store.IntList(o.jobs)+` AND finished BETWEEN $1 AND $2 AND result = 'success'`, from.Unix(), to.Unix())
	lastGood := ""
	for _, version := range passed {
		if version < o.firstBad && version > lastGood && streamOf(version) == o.stream {
			lastGood = version
		}
	}
	return lastGood, err
}
