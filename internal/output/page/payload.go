package page

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

// A Payload is the answer for a release payload, among the payloads around it.
type Payload struct {
	Report *report.Report `json:"report"`
	// Recent holds this payload and those around it, newest first.
	Recent []Results `json:"recent"`
	// CanFetch says that a visitor may have the payload triaged.
	CanFetch bool `json:"-"`
}

// IsUnknown reports whether neither the controller nor a recorded run says anything of the payload.
func (p *Payload) IsUnknown() bool {
	known := p.Report.Payload
	return known.Phase == "" && known.BlockingJobs == 0 && len(known.Failures) == 0
}

type payloadView struct {
	*Payload
	Headline []render.Span
	// Input is what the paste box takes for this payload.
	Input string
	// IsUnread says that jobs failed, and none of their runs has been read.
	IsUnread bool
	Grid     grid
	// Blocking and Others are the incidents that do and do not block the payload.
	Blocking, Others []incidentView
	// Unexplained holds the last attempts that have no cause.
	Unexplained []report.FailedRun
	// Suspects are above low, and Leads are the rest.
	Suspects, Leads []report.Suspect
}

type incidentView struct {
	report.Incident
	// Root is that of the page's view.
	Root string
	Age  []render.Span
	Runs []report.FailedRun
	// Suspects are above low.
	Suspects []report.Suspect
}

// Lead returns the cause that stands for the incident.
func (v incidentView) Lead() *report.Cause { return &v.Cause }

// Below returns the incident for a page with the given root.
func (v incidentView) Below(root string) incidentView {
	v.Root = root
	return v
}

// Page returns the payload's page.
func (p *Payload) Page() Page {
	answer := p.Report.Payload
	v := payloadView{
		Payload:     p,
		Headline:    render.PayloadHeadline(answer),
		Input:       cmp.Or(answer.URL, answer.Tag),
		IsUnread:    len(answer.Failures) > 0 && p.Report.Read.Files == 0,
		Grid:        newGrid(p.Recent, answer.Tag),
		Unexplained: filter(answer.Failures, func(f report.FailedRun) bool { return f.Cause == nil && !f.Retried }),
		Suspects:    filter(answer.Suspects, func(s report.Suspect) bool { return s.Confidence != report.Low }),
		Leads:       filter(answer.Suspects, func(s report.Suspect) bool { return s.Confidence == report.Low }),
	}
	for _, in := range answer.Incidents {
		view := incidentView{
			Incident: in,
			Age:      render.IncidentAge(answer, in),
			Runs:     filter(answer.Failures, func(f report.FailedRun) bool { return f.Incident == in.ID }),
			Suspects: filter(v.Suspects, func(s report.Suspect) bool { return render.IsSuspectOf(s, in) }),
		}
		if in.Blocking {
			v.Blocking = append(v.Blocking, view)
		} else {
			v.Others = append(v.Others, view)
		}
	}
	return Page{"payload", render.Clean(answer.Tag), v}
}

// WritePayload writes a payload's page as a file that stands alone.
func WritePayload(w io.Writer, p *Payload) error { return Parse().Write(w, p.Page(), "") }

// PayloadPath returns the address of a payload's page below the site's root.
func PayloadPath(tag payloadtag.Tag) string { return strings.TrimPrefix(config.PayloadPath(tag), "/") }

// versionPath is PayloadPath for the version that a run tested. It is "" unless that names a payload.
func versionPath(version string) string {
	if tag, ok := payloadtag.Parse(version); ok {
		return PayloadPath(tag)
	}
	return ""
}

// A changeView is where a cause began, on a page whose links start at Root.
type changeView struct {
	Root   string
	Change *history.Change
}

func changeBelow(root string, c *history.Change) changeView { return changeView{root, c} }

// linkedRunPath is RunPath for the link to a run. It is "" for any other link.
func linkedRunPath(link string) string {
	if run, err := ref.ParseRun(link); err == nil {
		return RunPath(run.Job, run.BuildID)
	}
	return ""
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}
