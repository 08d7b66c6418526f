package doctor

import (
	"context"
	"errors"
	"slices"

	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/payload/source"
)

// streams checks that the release controller lists each watched stream.
func (c *checker) streams(ctx context.Context) {
	var names []string
	for _, route := range c.cfg.Releases.Watch {
		names = append(names, route.Stream)
	}
	if len(names) == 0 || !c.online("release streams") {
		return
	}
	slices.Sort(names)
	controller := source.New(c.cfg.History, nil, nil)
	for _, name := range slices.Compact(names) {
		subject := "stream " + name
		switch stream, err := controller.Stream(ctx, name); {
		case errors.Is(err, source.ErrNotFound):
			c.fail(subject, err.Error(),
				"Copy its name from the controller's front page, or correct history.release_controller.")
		case err != nil:
			c.fail(subject, err.Error(), networkFix)
		default:
			c.pass(subject, "has "+render.Count(len(stream.Tags), "payload"))
		}
	}
}
