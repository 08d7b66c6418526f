// Package web serves the pages, and the same data as JSON under /api/v1. It
// knows nothing of who is asking, so it shows only what is public.
package web

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/prow-lookout/lookout"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/output/page"
	"github.com/prow-lookout/lookout/internal/payload"
	"github.com/prow-lookout/lookout/internal/record/digest"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/signatures"
)

const apiPrefix = "/api/v1"

// Deps are the pages' dependencies. Only Logger may be nil.
type Deps struct {
	Config     *config.Config
	Signatures *signatures.Library
	History    *history.History
	Bugs       *bugs.Index
	Lookout    *lookout.Lookout
	Logger     *slog.Logger
}

type site struct {
	Deps
	templates *page.Templates
	digests   *digest.Maker
	// payloads knows only what is stored. Only the paste box, which has limits, contacts a service.
	payloads *payload.Triager
	// triages holds a token for each paste that is being worked on.
	triages chan struct{}
}

// New returns the handler of the pages and the API.
func New(deps Deps) http.Handler {
	deps.Logger = cmp.Or(deps.Logger, slog.New(slog.DiscardHandler))
	payloads := deps.Lookout.Pipeline().Payloads().StoredOnly()
	s := &site{
		Deps:      deps,
		templates: page.Parse(),
		triages:   make(chan struct{}, maxConcurrentPastes),
		digests:   digest.NewMaker(deps.History, deps.Bugs, deps.Config).WithPayloads(payloads),
		payloads:  payloads,
	}
	s.templates.Now = func() time.Time { return deps.History.Now() }
	mux := http.NewServeMux()
	mux.HandleFunc("GET /digest", s.digestPage)
	mux.HandleFunc("GET "+apiPrefix+"/digest", s.digestJSON)
	handlePageAndJSON(s, mux, "/runs/{job}/{build}", s.run, page.Run)
	handlePageAndJSON(s, mux, "/groups/{id}", s.group, (*page.Group).Page)
	handlePageAndJSON(s, mux, "/groups/{id}/runs", s.groupRuns, (*page.GroupRuns).Page)
	handlePageAndJSON(s, mux, "/jobs/{job}", s.job, (*page.Job).Page)
	handlePageAndJSON(s, mux, "/signatures", s.signatures, signatureList.page)
	handlePageAndJSON(s, mux, "/signatures/{id}", s.signature, (*page.SignatureHits).Page)
	handlePageAndJSON(s, mux, "/payloads", s.streams, page.Streams.Page)
	mux.HandleFunc("GET /payloads/{tag}", s.payload)
	mux.HandleFunc("GET "+apiPrefix+"/payloads/{tag}", s.payload)
	handlePageAndJSON(s, mux, "/pastes/{id}", s.kept, keptAnswer.page)
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { redirect(w, "digest") })
	mux.HandleFunc("GET /triage", func(w http.ResponseWriter, r *http.Request) {
		s.show(w, r, http.StatusOK, page.Paste("", ""))
	})
	mux.HandleFunc("GET /seen", s.seen)
	mux.HandleFunc("GET "+apiPrefix+"/seen", s.seenJSON)
	mux.HandleFunc("POST /triage", s.paste)
	mux.HandleFunc("POST "+apiPrefix+"/triage", s.pasteJSON)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.fail(w, r, refuse(http.StatusNotFound, "There is nothing to %s at this address.", r.Method))
	})
	return s.guard(mux)
}

// handlePageAndJSON serves what load returns as a page at path, and as JSON at the same path of the API.
func handlePageAndJSON[T any](
	s *site, mux *http.ServeMux, path string, load func(*http.Request) (T, error), toPage func(T) page.Page,
) {
	handle := func(w http.ResponseWriter, r *http.Request) {
		data, err := load(r)
		switch {
		case err != nil:
			s.fail(w, r, err)
		case wantsJSON(r):
			s.writeJSON(w, r, http.StatusOK, data)
		default:
			s.show(w, r, http.StatusOK, toPage(data))
		}
	}
	mux.HandleFunc("GET "+path, handle)
	mux.HandleFunc("GET "+apiPrefix+path, handle)
}

// guard keeps other sites from reading, framing or posting to this one through a visitor's browser.
func (s *site) guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	publicHost := ""
	if u, err := url.Parse(s.Config.Web.PublicURL); err == nil && u.Host != "" {
		publicHost = u.Hostname()
		_ = origins.AddTrustedOrigin(u.Scheme + "://" + u.Host) // well-formed, having just been parsed
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", s.templates.Policy()+"; frame-ancestors 'none'")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")

		switch {
		case !isKnownHost(r.Host, publicHost):
			s.fail(w, r, refuse(http.StatusMisdirectedRequest,
				"Lookout does not answer to this name. Set web.public_url to the address that people use."))
		case origins.Check(r) != nil:
			s.fail(w, r, refuse(http.StatusForbidden, "Another site cannot post here."))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isKnownHost reports whether a Host header is an IP address, localhost or the public name.
// Other names are refused to stop DNS rebinding: any site can point a name of its own at this address.
func isKnownHost(header, publicHost string) bool {
	host := (&url.URL{Host: header}).Hostname()
	_, err := netip.ParseAddr(host)
	return err == nil || host == "localhost" || strings.EqualFold(host, publicHost)
}

// A refusal is an error whose text is for the visitor.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Sprintf(format, args...)}
}

// explain returns err if it is a refusal. Any other error is logged, and the visitor gets a general message.
func (s *site) explain(r *http.Request, err error) refusal {
	if why, ok := errors.AsType[refusal](err); ok {
		return why
	}
	if r.Context().Err() == nil {
		s.Logger.Error("page failed", "route", r.Pattern, "error", err)
	}
	return refusal{http.StatusInternalServerError, "Lookout could not answer. Its log says why."}
}

func (s *site) fail(w http.ResponseWriter, r *http.Request, err error) {
	why := s.explain(r, err)
	if wantsJSON(r) {
		s.writeJSON(w, r, why.status, struct {
			Error string `json:"error"`
		}{why.text})
		return
	}
	s.show(w, r, why.status, page.Problem(http.StatusText(why.status), why.text))
}

func wantsJSON(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, apiPrefix+"/") }

func (s *site) show(w http.ResponseWriter, r *http.Request, status int, p page.Page) {
	var html strings.Builder
	if err := s.templates.Write(&html, p, "/"+strings.TrimPrefix(r.URL.EscapedPath(), "/")); err != nil {
		why := s.explain(r, err)
		http.Error(w, why.text, why.status)
		return
	}
	if r.URL.RawQuery != "" {
		reloadOnBack(w)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	fmt.Fprint(w, html.String())
}

// reloadOnBack has the browser load the page of a submitted form again if Back is pressed. Chromium
// would show that page as it was left, with what was typed in a form that no longer describes it.
// It does so in spite of no-store, unless a cookie has changed. Nothing reads this cookie.
func reloadOnBack(w http.ResponseWriter) {
	http.SetCookie(w, &http.Cookie{
		Name: "lookout_reload", Value: rand.Text(), MaxAge: 1, HttpOnly: true, SameSite: http.SameSiteStrictMode,
	})
}

// writeJSON encodes data before it sends the status, so that data which cannot be encoded gives an error.
func (s *site) writeJSON(w http.ResponseWriter, r *http.Request, status int, data any) {
	var body bytes.Buffer
	if err := json.NewEncoder(&body).Encode(data); err != nil {
		s.fail(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // fails only when the client has gone
}

// redirect sends a relative Location, which http.Redirect would make absolute.
func redirect(w http.ResponseWriter, relative string) {
	w.Header().Set("Location", relative)
	w.WriteHeader(http.StatusSeeOther)
}
