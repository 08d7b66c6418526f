// Package metrics defines the bot's Prometheus metrics. Their names are listed in
// docs/operations.md and must not change.
package metrics

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/prow-lookout/lookout/bot/internal/queue"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/record/digest"
)

const (
	scrapeTimeout = 5 * time.Second
	// runCountsTTL is how long the counts of failed and explained runs are cached.
	// Counting them reads a day of history.
	runCountsTTL = 5 * time.Minute
)

// Metrics holds one process's metrics.
type Metrics struct {
	registry      *prometheus.Registry
	jobs          *prometheus.CounterVec
	durations     *prometheus.HistogramVec
	serviceErrors *prometheus.CounterVec
	budgetsSpent  *prometheus.CounterVec
	// The gauges without labels are vectors too, so that they are absent until they are set.
	slackConnected   *prometheus.GaugeVec
	signaturesBroken *prometheus.GaugeVec
}

// New returns metrics with a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	m := &Metrics{
		registry: registry,
		jobs: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "lookout_jobs_total",
			Help: "Attempts at jobs, by how they ended.",
		}, []string{"kind", "outcome"}),
		durations: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "lookout_job_duration_seconds",
			Help:    "Time taken by the attempts that finished a job.",
			Buckets: []float64{.01, .1, .5, 1, 2, 5, 10, 30, 60, 180, 600},
		}, []string{"kind"}),
		serviceErrors: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "lookout_service_errors_total",
			Help: "Requests that got no answer, 401, 403, 429 or 5xx.",
		}, []string{"service"}),
		budgetsSpent: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "lookout_budgets_spent_total",
			Help: "Times that a write budget, or its share for unasked posts, ran out.",
		}, []string{"destination"}),
		slackConnected: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "lookout_slack_connected",
			Help: "Whether Socket Mode is connected.",
		}, nil),
		signaturesBroken: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "lookout_signatures_broken",
			Help: "Whether the signatures folder has a change that does not load.",
		}, nil),
	}
	for _, service := range []string{"gcs", "slack", "jira", "bugzilla", "github", "release-controller"} {
		m.serviceErrors.WithLabelValues(service) // so that the first error is an increase
	}
	return m
}

// Job counts an attempt at a job.
func (m *Metrics) Job(kind string, outcome queue.Outcome, took time.Duration) {
	m.jobs.WithLabelValues(kind, string(outcome)).Inc()
	if outcome == queue.Done {
		m.durations.WithLabelValues(kind).Observe(took.Seconds())
	}
}

// ServiceError counts a request that failed.
func (m *Metrics) ServiceError(service string) { m.serviceErrors.WithLabelValues(service).Inc() }

// BudgetSpent counts a budget that ran out.
func (m *Metrics) BudgetSpent(destination string) { m.budgetsSpent.WithLabelValues(destination).Inc() }

// SlackConnected sets the state of Socket Mode.
func (m *Metrics) SlackConnected(connected bool) { setBool(m.slackConnected, connected) }

// SignaturesBroken sets whether the signatures folder has a change that does not load.
func (m *Metrics) SignaturesBroken(broken bool) { setBool(m.signaturesBroken, broken) }

func setBool(gauge *prometheus.GaugeVec, on bool) {
	value := 0.0
	if on {
		value = 1
	}
	gauge.WithLabelValues().Set(value)
}

// Handler serves the metrics, with those that are read from the database. Call it once.
func (m *Metrics) Handler(q *queue.Queue, index *bugs.Index, digests *digest.Maker, log *slog.Logger) http.Handler {
	m.registry.MustRegister(&dbCollector{queue: q, index: index, digests: digests, log: log})
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// A dbCollector reads from the database, at each scrape, the metrics that all replicas share.
type dbCollector struct {
	queue   *queue.Queue
	index   *bugs.Index
	digests *digest.Maker
	log     *slog.Logger

	mu                sync.Mutex // guards the cached run counts below
	countedAt         time.Time
	failed, explained int
}

// Describe sends nothing, which lets Collect leave out the metrics that it cannot read.
func (*dbCollector) Describe(chan<- *prometheus.Desc) {}

func (c *dbCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	c.warnIfFailed("queue", c.collectQueue(ctx, out))
	c.warnIfFailed("bug index", c.collectBugIndex(ctx, out))
	c.warnIfFailed("share explained", c.collectRuns(ctx, out))
}

func (c *dbCollector) warnIfFailed(metric string, err error) {
	if err != nil {
		c.log.Warn("a metric could not be read", "metric", metric, "error", err)
	}
}

func gauge(name, help string, value float64, labels prometheus.Labels) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
}

func (c *dbCollector) collectQueue(ctx context.Context, out chan<- prometheus.Metric) error {
	backlogs, err := c.queue.Backlogs(ctx)
	if err != nil {
		return err
	}
	var oldest time.Duration
	for _, b := range backlogs {
		out <- gauge("lookout_queue_jobs", "Jobs that are due, running or set aside.",
			float64(b.Count), prometheus.Labels{"kind": b.Kind, "state": string(b.State)})
		oldest = max(oldest, b.Age)
	}
	out <- gauge("lookout_queue_oldest_seconds", "How long the oldest job that is due has waited for a worker.",
		oldest.Seconds(), nil)
	return nil
}

func (c *dbCollector) collectBugIndex(ctx context.Context, out chan<- prometheus.Metric) error {
	status, err := c.index.Status(ctx)
	if err != nil {
		return err
	}
	out <- gauge("lookout_bug_index_bugs", "Bugs in the index.", float64(status.Bugs), nil)
	if !status.Synced.IsZero() {
		out <- gauge("lookout_bug_index_age_seconds", "Time since the index was last brought up to date.",
			c.queue.Now().Sub(status.Synced).Seconds(), nil)
	}
	return nil
}

func (c *dbCollector) collectRuns(ctx context.Context, out chan<- prometheus.Metric) error {
	failed, explained, err := c.runCounts(ctx)
	if err != nil || failed == 0 {
		return err
	}
	out <- gauge("lookout_failed_runs", "Public runs that failed in the last 24 hours.", float64(failed), nil)
	out <- gauge("lookout_explained_ratio", "The share of those whose cause is more than a symptom.",
		float64(explained)/float64(failed), nil)
	return nil
}

// runCounts returns how many public runs failed in the last day, and how many of those are explained.
func (c *dbCollector) runCounts(ctx context.Context) (failed, explained int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.countedAt) > runCountsTTL {
		d, err := c.digests.Make(ctx, digest.Query{Jobs: "."}, nil)
		if err != nil {
			return 0, 0, err
		}
		c.countedAt = time.Now()
		c.failed, c.explained = d.Failed, d.Explained
	}
	return c.failed, c.explained, nil
}
