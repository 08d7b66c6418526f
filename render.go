package lookout

import (
	"fmt"
	"io"

	"github.com/prow-lookout/lookout/internal/output/page"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/report"
)

// Render writes a report as `lookout triage --format` does. The formats are
// "text", "json", "markdown", "slack", "jira", "html" and "spyglass".
// Text has colours if w is a terminal and NO_COLOR is not set.
func Render(w io.Writer, r *report.Report, format string) error {
	switch format {
	case "html":
		return page.WriteRun(w, r)
	case "spyglass":
		return page.WriteSpyglass(w, r)
	}
	var f render.Format
	if f.Set(format) != nil {
		return fmt.Errorf("unknown format %q: use text, json, markdown, slack, jira, html or spyglass", format)
	}
	return render.Write(w, r, f, render.OptionsFor(w))
}
