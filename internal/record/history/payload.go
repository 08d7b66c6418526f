package history

import (
	"context"
	"database/sql"

	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/report"
)

// RunsOfPayload returns the recorded runs that tested a payload, oldest first, but for those of
// pull requests and the child runs of aggregated jobs. Each has only its Job, BuildID, URL and Result.
func (h *History) RunsOfPayload(
	ctx context.Context, tag payloadtag.Tag, audience report.Clearance,
) ([]report.Run, error) {
	const maxRuns = 300
	scan := func(rows *sql.Rows, r *report.Run) error { return rows.Scan(&r.Job, &r.BuildID, &r.URL, &r.Result) }
	// A payload's jobs end within days.
	p := params{tag.Name, tag.Built().Unix(), tag.Built().Add(7 * Day).Unix(), maxRuns}
	query := `SELECT name, build_id, url, result FROM history_runs r JOIN history_jobs j ON j.id = r.job
		WHERE to_version = $1 AND finished BETWEEN $2 AND $3 AND pull = '' AND parent = 0
		AND ` + p.visible("r.restriction", audience) + ` ORDER BY finished LIMIT $4`
	runs, err := store.Collect(ctx, h.db.Reader, scan, query, p...)
	return runs, wrap("find the payload's runs", err)
}
