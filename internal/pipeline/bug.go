package pipeline

import (
	"context"
	"errors"

	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/report"
)

// Bug triages the bug that a link or key refers to.
func (p *Pipeline) Bug(_ context.Context, b ref.Bug, _ Options) (*report.Report, error) {
	if p.parts.Offline {
		return unreadReport(b.String(), ErrOffline), nil
	}
	return nil, errors.New("no tracker is configured")
}
