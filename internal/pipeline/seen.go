package pipeline

import (
	"context"
	"slices"

	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/report"
)

// compareWithHistory adds what the recorded runs say about a report's tests and, for a paste or a
// bug, about its text.
func (p *Pipeline) compareWithHistory(
	ctx context.Context, r *report.Report, about bugs.Subject, audience report.Clearance,
) error {
	text := about.Text
	if about.Bug != nil {
		text = about.Bug.Title + "\n" + about.Bug.Body
	}
	isOnlyText := r.Run == nil && r.Verdict != report.Healthy
	if isOnlyText && len(r.FailedTests) == 0 && text != "" {
		var err error
		if r.NamedTests, err = p.History.NamedTests(ctx, text, audience); err != nil {
			return err
		}
	}
	if err := p.History.FillTests(ctx, r, audience); err != nil {
		return err
	}
	r.NamedTests = slices.DeleteFunc(r.NamedTests, func(t report.Test) bool { return t.History == nil })
	if isOnlyText && r.Seen == nil && len(r.NamedTests) == 0 {
		return p.History.FillSeenText(ctx, r, text, audience)
	}
	return nil
}
