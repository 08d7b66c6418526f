// Package bot listens and answers: in Slack, on Jira issues and pull requests,
// to Prow's results, in digests and on web pages. Every trigger becomes a
// durable job, and every answer is posted once and afterwards edited.
package bot

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/slack-go/slack"

	"github.com/prow-lookout/lookout"
	"github.com/prow-lookout/lookout/bot/internal/digests"
	"github.com/prow-lookout/lookout/bot/internal/githubpr"
	"github.com/prow-lookout/lookout/bot/internal/jirawatch"
	"github.com/prow-lookout/lookout/bot/internal/metrics"
	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/bot/internal/prowwatch"
	"github.com/prow-lookout/lookout/bot/internal/queue"
	"github.com/prow-lookout/lookout/bot/internal/releasewatch"
	"github.com/prow-lookout/lookout/bot/internal/slackapp"
	"github.com/prow-lookout/lookout/bot/internal/slackpost"
	"github.com/prow-lookout/lookout/bot/internal/web"
	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/internal/record/digest"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/signatures"
)

// Options are a bot's dependencies and settings. Secrets other than Slack's come from the environment.
type Options struct {
	Config *config.Config
	DB     *store.DB
	// Intake, if set, is DB opened a second time. It stores Slack's events, which must be
	// acknowledged in three seconds and so cannot wait for the workers' connections.
	Intake     *store.DB
	Signatures *signatures.Library
	Logger     *slog.Logger
	Slack      SlackSecrets
	// DryRun logs what would be posted, and posts nothing.
	DryRun bool
	// Offline serves the pages and the probes, and contacts no service. Jobs
	// and posts that are queued are left for a bot that is online.
	Offline bool
	// Listening, if set, is given the addresses of the webhooks and of the pages once the bot is ready.
	Listening func(webhooks, pages string)
}

// SlackSecrets are the credentials of the Slack app. Without a BotToken the bot leaves Slack alone.
type SlackSecrets struct {
	BotToken string
	// AppToken turns on Socket Mode, and SigningSecret the Events API.
	AppToken, SigningSecret string
}

// A server is a bot that is put together and ready to run.
type server struct {
	Options
	metrics  *metrics.Metrics
	queue    *queue.Queue
	outbox   *outbox.Outbox // nil if offline
	history  *history.History
	bugs     *bugs.Index
	trackers *tracker.Trackers
	lookout  *lookout.Lookout
	prow     *prowwatch.Watcher // nil if offline
	slack    *slackapp.App      // nil without a bot token

	// webhooks may face the internet. pages must not.
	webhooks, pages *http.ServeMux
	working         atomic.Bool
	probe           writeProbe
}

func newServer(opts Options) (*server, error) {
	cfg, db := opts.Config, opts.DB
	if opts.Offline && cfg.Web.Listen == "" {
		return nil, errors.New("offline, only the pages are served, and an empty web.listen turns them off")
	}
	l, err := lookout.New(pipeline.Deps{Config: cfg, Signatures: opts.Signatures, DB: db, Offline: opts.Offline})
	if err != nil {
		return nil, err
	}
	p := l.Pipeline()
	s := &server{
		Options:  opts,
		metrics:  metrics.New(),
		webhooks: http.NewServeMux(),
		pages:    http.NewServeMux(),
		lookout:  l,
		history:  p.History,
		bugs:     p.Bugs,
		trackers: p.Trackers,
	}
	s.queue = queue.New(db, queue.Options{
		Workers: map[queue.Lane]int{
			queue.Asked:      cfg.Server.Queue.Workers,
			queue.Background: cfg.Server.Queue.BackgroundWorkers,
		},
		Lease:        cfg.Server.Queue.Lease,
		Grace:        cfg.Server.Queue.Grace,
		Logger:       opts.Logger,
		Observe:      s.metrics.Job,
		OnDeadLetter: s.reportDeadLetter,
	})

	maker := digest.NewMaker(s.history, s.bugs, cfg)
	s.addPages(maker)
	if opts.Offline {
		return s, nil
	}

	s.outbox = outbox.New(db, s.queue, outbox.Options{
		DryRun:         opts.DryRun,
		Logger:         opts.Logger,
		Budget:         cfg.Server.Budget,
		Spent:          s.reportSpent,
		Reserve:        cfg.Server.Reserve,
		ReserveReached: s.reportReserveReached,
	})
	s.prow = prowwatch.New(prowwatch.Deps{
		Config:   cfg,
		DB:       db,
		Queue:    s.queue,
		Outbox:   s.outbox,
		Pipeline: p,
		History:  s.history,
		Bugs:     s.bugs,
		Logger:   opts.Logger,
	})
	releasewatch.Schedule(releasewatch.Deps{
		Config: cfg, DB: db, Queue: s.queue, Outbox: s.outbox, Pipeline: p, Logger: opts.Logger,
	})
	maker = maker.WithPayloads(p.Payloads())
	s.scheduleUpkeep(maker)
	return s, errors.Join(s.addSlack(), s.addWatchers(), digests.Schedule(s.queue, s.outbox, db, maker, cfg))
}

// addPages adds the probes, the metrics and the web pages, which are served offline too.
func (s *server) addPages(maker *digest.Maker) {
	s.webhooks.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	s.webhooks.HandleFunc("GET /readyz", s.ready)
	s.pages.Handle("GET /metrics", s.metrics.Handler(s.queue, s.bugs, maker, s.Logger))
	s.pages.Handle("/", web.New(web.Deps{
		Config:     s.Config,
		Signatures: s.Signatures,
		History:    s.history,
		Bugs:       s.bugs,
		Lookout:    s.lookout,
		Logger:     s.Logger,
	}))
}

// needsSlack reports whether the configuration or a secret makes sense only with a bot token.
func (s *server) needsSlack() bool {
	cfg := s.Config
	listens := s.Slack != (SlackSecrets{}) || len(cfg.Slack.Watch) > 0
	posts := len(cfg.Digests) > 0 || len(cfg.Prow.Routes) > 0 || len(cfg.Releases.Watch) > 0 || cfg.Slack.Alerts != ""
	return listens || (posts && !s.DryRun)
}

func (s *server) addSlack() error {
	cfg, secrets := s.Config, s.Slack
	if secrets.BotToken == "" {
		if s.needsSlack() {
			return errors.New("SLACK_BOT_TOKEN is not set, and the configuration or another secret asks for Slack")
		}
		s.Logger.Info("Slack is off: SLACK_BOT_TOKEN is not set")
		return nil
	}
	client := slackpost.NewClient(cfg.Slack, secrets.BotToken, slack.OptionAppLevelToken(secrets.AppToken))
	s.outbox.Register("slack", slackpost.New(client))
	s.slack = slackapp.New(slackapp.Deps{
		Config:     cfg,
		Client:     client,
		DB:         s.DB,
		Intake:     cmp.Or(s.Intake, s.DB),
		Queue:      s.queue,
		Outbox:     s.outbox,
		Lookout:    s.lookout,
		Signatures: s.Signatures,
		History:    s.history,
		Bugs:       s.bugs,
		Trackers:   s.trackers,
		Routes:     s.prow,
		Logger:     s.Logger,
		DryRun:     s.DryRun,
	})
	if secrets.SigningSecret != "" {
		s.slack.Mount(s.webhooks, secrets.SigningSecret)
	} else if secrets.AppToken == "" {
		s.Logger.Warn("Lookout can post to Slack but hears nothing: set SLACK_APP_TOKEN or SLACK_SIGNING_SECRET")
	}
	return nil
}

func (s *server) addWatchers() error {
	jira, err := jirawatch.New(jirawatch.Deps{
		Config:   s.Config,
		DB:       s.DB,
		Queue:    s.queue,
		Outbox:   s.outbox,
		Trackers: s.trackers,
		Lookout:  s.lookout,
		Logger:   s.Logger,
	})
	if err != nil {
		return err
	}
	github, err := githubpr.New(githubpr.Deps{
		Config:  s.Config,
		DB:      s.DB,
		Queue:   s.queue,
		Outbox:  s.outbox,
		GitHub:  s.trackers.GitHub.Client,
		Watcher: s.prow,
		History: s.history,
		Bugs:    s.bugs,
		Logger:  s.Logger,
	})
	if err != nil {
		return err
	}
	s.webhooks.Handle("POST /jira/webhook", jira)
	s.webhooks.Handle("POST /github/webhook", github)
	return nil
}

func (s *server) scheduleUpkeep(maker *digest.Maker) {
	// The pages fetch nothing. Making a digest stores the blocking jobs and the changelogs that they need.
	s.queue.Every("suspects", time.Hour, func(ctx context.Context) error {
		_, err := maker.Make(ctx, digest.Query{Jobs: "."}, nil)
		return err
	})
	s.queue.Every("bugs-sync", bugs.SyncEvery, func(ctx context.Context) error {
		return s.bugs.Sync(ctx, s.trackers.Sources(), bugs.SyncOptions{
			Paused: func(source string, why error) { s.Logger.Info("sync paused", "source", source, "why", why) },
		})
	})
	s.queue.Every("redact", time.Hour, s.history.Redact)
	s.queue.Every("index", time.Hour, s.history.Index)
	s.queue.Every("prune", time.Hour, func(ctx context.Context) error {
		_, err := s.history.Prune(ctx, s.Config.History.Retention())
		return errors.Join(err, s.history.PrunePastes(ctx), s.history.Claim(ctx), s.queue.Prune(ctx), s.outbox.Prune(ctx))
	})
}
