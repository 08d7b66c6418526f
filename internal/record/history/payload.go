package history

import (
	"context"
	"database/sql"

	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/report"
)

// RunsOfPayload returns the recorded runs that tested a payload, oldest first, but for
// those of pull requests and the child runs of aggregated jobs.
func (h *History) RunsOfPayload(
	ctx context.Context, tag payloadtag.Tag, audience report.Clearance,
) ([]report.Run, error) {
	const maxRuns = 300
	var runs []report.Run
	scan := func(rows *sql.Rows) error {
		var body []byte
		var stored struct{ Run report.Run }
		if err := rows.Scan(&body); err != nil {
			return err
		}
		err := unpack(body, &stored)
		runs = append(runs, stored.Run)
		return err
	}
	// The range of times lets the query use the index by job. A payload's jobs end within days.
	p := params{tag.Name, tag.Built().Unix(), tag.Built().Add(7 * Day).Unix(), maxRuns}
	query := `SELECT body FROM history_runs JOIN history_reports ON run = id
		WHERE job IN (SELECT id FROM history_jobs) AND finished BETWEEN $2 AND $3 AND to_version = $1
			AND pull = '' AND parent = 0 AND ` + p.visible("restriction", audience) + ` ORDER BY finished LIMIT $4`
	err := store.EachRow(ctx, h.db.Reader, scan, query, p...)
	return runs, wrap("find the payload's runs", err)
}
