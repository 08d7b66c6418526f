// Package pipeline turns an input into a report: it fetches the files, runs the
// matchers, records the run and finds the prior bugs. It has a method for each
// kind of input, and the root package chooses among them.
package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/prow-lookout/lookout/fetchers/prow"
	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/fetchers/tree"
	"github.com/prow-lookout/lookout/fetchers/unpack"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/payload"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/matchers"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// Errors of the pipeline wrap these where they apply. Their text is for the user.
var (
	ErrUnfinished = errors.New("has not finished")
	ErrRestricted = errors.New("is restricted, and no audience in the configuration clears it to be shown here")
	ErrCrashed    = errors.New("triage crashed, which is a bug in Lookout")
	ErrOffline    = errors.New("not fetched because of --offline")
)

// Temporary reports whether err came from a service that may answer next time.
func Temporary(err error) bool {
	_, marked := errors.AsType[temporary](err)
	return marked || errors.Is(err, tree.ErrUnavailable)
}

type temporary struct{ error }

func (t temporary) Unwrap() error { return t.error }

// Deps are the dependencies of a Pipeline. Only Config and Signatures are required.
type Deps struct {
	Config     *config.Config
	Signatures *signatures.Library
	DB         *store.DB
	History    *history.History
	Bugs       *bugs.Index
	Trackers   *tracker.Trackers
	// Offline keeps the pipeline from following any link.
	Offline bool
	// Explain gives every report its Ranking.
	Explain bool
	// Unfinished has a run that has not ended read as far as it has been uploaded.
	Unfinished bool
}

// A Pipeline triages inputs. It is safe for concurrent use, and simultaneous
// requests for one run share the work. Only Local opens local paths.
type Pipeline struct {
	Deps
	limits   config.Limits
	storage  *prow.Storage
	payloads *payload.Triager

	opened    flightCache[*prow.Run]
	judged    flightCache[runResult]
	siblings  flightCache[*prow.Run]
	baselines flightCache[*matchers.Baseline]
}

// New returns a Pipeline.
func New(deps Deps) *Pipeline {
	p := &Pipeline{Deps: deps, limits: deps.Config.Limits, storage: prow.NewStorage(deps.Config.GCS)}
	p.payloads = newPayloads(deps)
	// A failure's notification, its mention and the poller arrive within minutes of each other.
	p.opened.init(256, 5*time.Minute)
	p.judged.init(64, 5*time.Minute)
	p.siblings.init(4096, 24*time.Hour)
	p.baselines.init(24, 24*time.Hour)
	return p
}

// Storage returns the buckets and folders of runs, for listing them and for
// reading their metadata.
func (p *Pipeline) Storage() *prow.Storage { return p.storage }

// Options describe one request. Their functions are called on the caller's goroutine.
type Options struct {
	// Clearance is what the destination may see.
	Clearance report.Clearance
	// Progress is told what is being done, in a few words.
	Progress func(doing string)
	// Partial gets a first answer, at most once, if there is more to read after it.
	Partial func(*report.Report)
	// RecordOnly is for a run that nobody waits for: it is recorded whatever its
	// restriction, and its report gets neither prior bugs nor Seen.
	RecordOnly bool
	// ReuseSince is for a request that is answered again and again: a linked run
	// that was recorded since then is not read again.
	ReuseSince time.Time

	// deadline is when the triage stops reading, whatever its input leads to.
	deadline time.Time
	// isLinked says that the input shares that deadline with a text that links to it.
	isLinked bool
}

func (o Options) reportProgress(what string) {
	if o.Progress != nil {
		o.Progress(what)
	}
}

func (o Options) allows(r report.Restriction) bool { return o.RecordOnly || o.Clearance.Allows(r) }

// A collection holds the facts of one input, and the unpacker that feeds files to them.
type collection struct {
	*matchers.Facts
	files   *unpack.Unpacker
	gaps    *gaps
	explain bool
}

func (p *Pipeline) collect(catalogue *signatures.Catalogue, run *report.Run) collection {
	facts := matchers.NewFacts(catalogue, run, matchers.Limits{
		LineBytes:   int(p.limits.LineBytes),
		YAMLAliases: p.limits.YAMLAliases,
		YAMLDepth:   p.limits.YAMLDepth,
		XMLDepth:    p.limits.XMLDepth,
	})
	c := collection{Facts: facts, files: p.unpacker(facts), gaps: new(gaps), explain: p.Explain}
	c.files.OnFail = c.gaps.note
	return c
}

func (p *Pipeline) unpacker(sink unpack.Sink) *unpack.Unpacker {
	l := p.limits
	return unpack.New(sink, unpack.Limits{
		Bytes: int64(l.InflatedBytes), Depth: l.ArchiveDepth, Members: l.ArchiveMembers, ZipBytes: int64(l.ZipBytes),
	})
}

// judge makes the report. If part of the input was not read, only a run that Prow says has passed
// can be healthy.
func (c collection) judge(passing ...*matchers.Baseline) *report.Report {
	judge := c.Judge
	if c.explain {
		judge = c.Explain
	}
	r := judge(passing...)
	c.gaps.mark(r.Unread)
	passed := r.Run != nil && r.Run.Result == report.Success
	if r.Verdict == report.Healthy && c.files.Incomplete() && !passed {
		r.Verdict = report.Inconclusive
	}
	return r
}

// annotate adds what the database knows: how often the cause was seen, a person's
// correction of it, and its prior bugs. The report is worth having without them.
func (p *Pipeline) annotate(ctx context.Context, r *report.Report, about bugs.Subject, opts Options) {
	if p.History != nil && r.Seen == nil {
		remark(ctx, r, "the history could not be read", p.History.FillSeen(ctx, r, opts.Clearance))
	}
	if p.History != nil {
		remark(ctx, r, "corrections could not be looked up", p.History.Correct(ctx, r, opts.Clearance))
	}
	if p.History != nil {
		remark(ctx, r, "the recorded runs could not be searched", p.compareWithHistory(ctx, r, about, opts.Clearance))
	}
	if p.Bugs != nil {
		opts.reportProgress("looking for prior bugs")
		remark(ctx, r, "prior bugs could not be looked up", p.Bugs.Annotate(ctx, r, about, opts.Clearance))
	}
}

// answerEarly passes on a first answer, if one is wanted.
func (p *Pipeline) answerEarly(ctx context.Context, r *report.Report, about bugs.Subject, opts Options) {
	if opts.Partial != nil {
		r = clone(r)
		r.Partial = true
		p.annotate(ctx, r, about, Options{Clearance: opts.Clearance})
		opts.Partial(r)
	}
}

// remark adds text to the report if err is not nil. The error may name hosts and paths, so only
// the log gets it.
func remark(ctx context.Context, r *report.Report, text string, err error) {
	if err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, text, "error", err)
		r.Remarks = append(r.Remarks, text)
	}
}

// clone copies all of a report that anything after judging may change.
func clone(r *report.Report) *report.Report {
	c := *r
	if r.Run != nil {
		c.Run = new(*r.Run)
	}
	for _, causes := range []*[]report.Cause{&c.Causes, &c.Symptoms, &c.Notes} {
		*causes = slices.Clone(*causes)
		for i := range *causes {
			(*causes)[i].Evidence = slices.Clone((*causes)[i].Evidence)
		}
	}
	c.Chain = slices.Clone(r.Chain)
	c.Timeline = slices.Clone(r.Timeline)
	c.Ranking = slices.Clone(r.Ranking)
	c.FailedTests = slices.Clone(r.FailedTests)
	c.FlakyTests = slices.Clone(r.FlakyTests)
	c.Bugs = slices.Clone(r.Bugs)
	c.Unread = slices.Clone(r.Unread)
	c.Remarks = slices.Clone(r.Remarks)
	return &c
}

// linkEvidence gives each quote the link to its file.
func linkEvidence(r *report.Report, urlOf func(file string) string) {
	for _, cause := range slices.Concat(r.Causes, r.Symptoms, r.Notes) {
		for i, e := range cause.Evidence {
			cause.Evidence[i].URL = urlOf(e.File)
		}
	}
}
