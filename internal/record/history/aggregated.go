package history

import (
	"context"
	"database/sql"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/report"
)

// aggregators returns the ids of the selected jobs' aggregated runs in a period.
// Only their children are merged into them: any other child run would otherwise be counted nowhere.
func (s *Selection) aggregators(ctx context.Context, during Period) ([]int64, error) {
	var p params
	// "job + 0" keeps the planner off the index by job, since few runs are aggregated.
	query := `SELECT id FROM history_runs
		WHERE id IN (SELECT parent FROM history_children) AND job + 0 IN ` + s.ids + ` AND ` + p.during(during)
	ids, err := store.Column[int64](ctx, s.h.db.Reader, query, p...)
	return ids, wrap("list the aggregated runs", err)
}

// isNotMerged returns the SQL condition that a run is not the child of one of the aggregators.
func isNotMerged(aggregators []int64) string {
	if len(aggregators) == 0 {
		return `TRUE`
	}
	return `parent NOT IN ` + store.IntList(aggregators)
}

// Merged returns, by group, how many fewer failed runs a period has
// if each aggregated run and its children count as one.
func (s *Selection) Merged(ctx context.Context, during Period) (map[string]int, error) {
	aggregators, err := s.aggregators(ctx, during)
	if err != nil || len(aggregators) == 0 {
		return nil, err
	}
	merged := map[string]int{}
	scan := func(rows *sql.Rows) error {
		var group string
		var runs int
		err := rows.Scan(&group, &runs)
		merged[group] = runs
		return err
	}
	var p params
	family := `FROM history_children WHERE parent IN ` + store.IntList(aggregators)
	query := `SELECT grp, COUNT(*) - COUNT(DISTINCT CASE WHEN parent = 0 THEN id ELSE parent END) FROM history_runs
		WHERE id IN (SELECT child ` + family + ` UNION SELECT parent ` + family + `)
		AND variant IS NOT NULL AND job + 0 IN ` + s.ids + ` AND ` + p.during(during) + ` GROUP BY grp`
	err = store.EachRow(ctx, s.h.db.Reader, scan, query, p...)
	return merged, wrap("count the child runs", err)
}

// countChildren sets a group's ChildRuns and Counted.
func (h *History) countChildren(ctx context.Context, g *Group, audience report.Clearance) error {
	p := params{g.Group}
	query := `SELECT COUNT(*), COUNT(DISTINCT child.parent) FILTER (WHERE COALESCE(aggregator.grp, '') <> child.grp)
		FROM history_runs child CROSS JOIN history_runs aggregator
		WHERE child.grp = $1 AND child.parent <> 0 AND aggregator.id = child.parent
		AND ` + p.visible("child.restriction", audience) + ` AND ` + p.visible("aggregator.restriction", audience)
	var aggregatorsElsewhere int
	err := h.db.Reader.QueryRowContext(ctx, query, p...).Scan(&g.ChildRuns, &aggregatorsElsewhere)
	g.Counted = g.Runs - g.ChildRuns + aggregatorsElsewhere
	return wrap("count the group's child runs", err)
}
