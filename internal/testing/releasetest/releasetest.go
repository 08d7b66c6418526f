// Package releasetest is a release controller on loopback. It also plays the
// one route of GitHub that lists the files of its changelogs' pull requests.
package releasetest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/testing/faultinject"
)

// A Payload is one build of a stream.
type Payload struct {
	Tag       string         `yaml:"tag"`
	Phase     string         `yaml:"phase"`
	Blocking  map[string]Job `yaml:"blocking"`
	Informing map[string]Job `yaml:"informing"`
	// Pulls are those that came in since the payload before.
	Pulls []Pull `yaml:"pulls"`
	// Pruned hides the payload. Its pull requests stay in the changelogs of the others.
	Pruned bool `yaml:"-"`
}

// A Job is the result of one of a payload's jobs, as the controller writes it.
type Job struct {
	State    string   `yaml:"state" json:"state"`
	URL      string   `yaml:"url" json:"url"`
	Attempts []string `yaml:"attempts" json:"previousAttemptURLs,omitempty"`
}

// Passed is a job that passed.
func Passed() Job { return Job{State: "Succeeded"} }

// Failed is a job whose last attempt is at link.
func Failed(link string, earlier ...string) Job {
	return Job{State: "Failed", URL: link, Attempts: earlier}
}

// A Pull is a merged pull request.
type Pull struct {
	Repo   string `yaml:"repo"`
	Number int    `yaml:"number"`
	Title  string `yaml:"title"`
	Image  string `yaml:"image"`
	Issue  string `yaml:"issue"`
	// Files maps paths to patches. GitHub does not show a pull request without any.
	Files map[string]string `yaml:"files"`
}

// URL returns the pull request's link.
func (p Pull) URL() string { return fmt.Sprintf("https://github.com/%s/pull/%d", p.Repo, p.Number) }

// A Server is safe for concurrent use.
type Server struct {
	URL string

	mu       sync.Mutex
	payloads []Payload // oldest first
	requests []string
	fault    Fault
	// quota is how many more requests GitHub serves. It is unlimited if negative.
	quota int
}

// A Fault sees each request first, and reports whether it has answered it.
type Fault func(http.ResponseWriter, *http.Request) (answered bool)

// New starts a server that lives as long as the test.
func New(t testing.TB, payloads ...Payload) *Server {
	s, stop := Start(payloads...)
	t.Cleanup(stop)
	return s
}

// Start starts a server outside a test.
func Start(payloads ...Payload) (s *Server, stop func()) {
	s = &Server{quota: -1}
	s.Put(payloads...)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/releasestream/{stream}/tags", s.tags)
	mux.HandleFunc("GET /api/v1/releasestream/{stream}/release/{tag}", s.release)
	mux.HandleFunc("GET /github/repos/{org}/{repo}/pulls/{number}/files", s.files)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r.URL.RequestURI())
		fault := s.fault
		s.mu.Unlock()
		if fault == nil || !fault(w, r) {
			s.mu.Lock()
			defer s.mu.Unlock()
			mux.ServeHTTP(w, r)
		}
	}))
	s.URL = server.URL
	return s, server.Close
}

// Configure points a configuration at the server, for the controller and for GitHub.
func (s *Server) Configure(cfg *config.Config) {
	cfg.History.ReleaseController = s.URL
	cfg.GitHub.APIURL = s.URL + "/github"
}

// Settings returns what Configure sets, as a configuration file.
func (s *Server) Settings() string {
	return fmt.Sprintf("history: {release_controller: %q}\ngithub: {api_url: %q}\n", s.URL, s.URL+"/github")
}

// Put adds payloads, or replaces those with the same tags.
func (s *Server) Put(payloads ...Payload) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range payloads {
		s.payloads = append(slices.DeleteFunc(s.payloads, func(old Payload) bool { return old.Tag == p.Tag }), p)
	}
	slices.SortFunc(s.payloads, func(a, b Payload) int { return strings.Compare(a.Tag, b.Tag) })
}

// SetFault replaces the server's Fault. Nil removes it.
func (s *Server) SetFault(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = fault
}

// Requests returns the paths and queries of the requests so far that contain match.
func (s *Server) Requests(match string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r string) bool { return !strings.Contains(r, match) })
}

// stream returns the payloads of the stream that a request names, oldest first.
func (s *Server) stream(r *http.Request) []Payload {
	return slices.DeleteFunc(slices.Clone(s.payloads), func(p Payload) bool {
		tag, _ := payloadtag.Parse(p.Tag)
		return tag.Stream != r.PathValue("stream")
	})
}

type object = faultinject.Object

func (s *Server) tags(w http.ResponseWriter, r *http.Request) {
	var tags []object
	for _, p := range slices.Backward(s.stream(r)) {
		if !p.Pruned {
			tags = append(tags, object{"name": p.Tag, "phase": p.Phase})
		}
	}
	if tags == nil {
		http.Error(w, "Unable to find release", http.StatusNotFound)
		return
	}
	faultinject.Reply(w, http.StatusOK, object{"name": r.PathValue("stream"), "tags": tags})
}

func (s *Server) release(w http.ResponseWriter, r *http.Request) {
	stream := s.stream(r)
	find := func(tag string) int {
		return slices.IndexFunc(stream, func(p Payload) bool { return p.Tag == tag && !p.Pruned })
	}
	to := find(r.PathValue("tag"))
	from := to - 1
	if r.FormValue("from") != "" {
		from = find(r.FormValue("from"))
	}
	if to < 0 || (from < 0 && r.FormValue("from") != "") {
		http.Error(w, "unable to find release tag, it may have been deleted", http.StatusNotFound)
		return
	}
	log := object{"from": object{"name": ""}}
	if r.FormValue("format") != "short" && 0 <= from && from < to {
		log = changelog(stream[from : to+1])
	}
	p := stream[to]
	faultinject.Reply(w, http.StatusOK, object{
		"name": p.Tag, "phase": p.Phase, "changeLogJson": log,
		"results": object{"blockingJobs": p.Blocking, "informingJobs": p.Informing},
	})
}

// changelog lists what came in after the first of the payloads.
func changelog(payloads []Payload) object {
	var images []object
	for _, p := range payloads[1:] {
		for _, pull := range p.Pulls {
			commit := object{"subject": pull.Title, "pullID": pull.Number, "pullURL": pull.URL()}
			if pull.Issue != "" {
				commit["issues"] = object{pull.Issue: "https://jira.example.com/browse/" + pull.Issue}
			}
			images = append(images, object{"name": pull.Image, "commits": []object{commit}})
		}
	}
	return object{"from": object{"name": payloads[0].Tag}, "updatedImages": images}
}
