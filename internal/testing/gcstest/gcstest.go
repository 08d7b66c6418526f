// Package gcstest serves Prow runs to tests: fake-gcs-server, behind a proxy that
// counts, delays and refuses requests.
package gcstest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/prow-lookout/lookout/internal/base/config"
)

// Bucket is the public bucket that the default configuration allows.
const Bucket = "test-platform-results-public"

// Files maps slash-separated paths to contents.
type Files map[string]string

// A Server is a Cloud Storage on loopback. It is safe for concurrent use.
type Server struct {
	// URL is the value for gcs.endpoint or STORAGE_EMULATOR_HOST.
	URL  string
	fake *fakestorage.Server

	mu       sync.Mutex
	requests []string
	rules    []*rule
}

// An Interceptor answers a request, or passes it on to next.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

type rule struct {
	match   string
	handler Interceptor
}

// New starts a server that lives as long as the test.
func New(t testing.TB) *Server {
	s, stop, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return s
}

// Start starts a server outside a test.
func Start() (s *Server, stop func(), err error) {
	fake, err := fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true, PublicHost: "127.0.0.1"})
	if err != nil {
		return nil, nil, err
	}
	fake.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: Bucket})
	s = &Server{fake: fake}
	proxy := httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = proxy.URL
	return s, func() { proxy.CloseClientConnections(); proxy.Close(); fake.Stop() }, nil
}

// Config returns the default configuration, pointed at the server.
func (s *Server) Config() *config.Config {
	cfg := config.Default()
	cfg.GCS.Endpoint = s.URL
	cfg.History.ReleaseController = "" // a run that names its payload would be looked up there
	return cfg
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	request := "GET " + strings.TrimPrefix(r.URL.Path, "/")
	if bucket, ok := strings.CutPrefix(r.URL.Path, "/storage/v1/b/"); ok {
		request = "LIST " + strings.TrimSuffix(bucket, "o") + r.URL.Query().Get("prefix")
	}
	handler := s.fake.HTTPHandler()
	s.mu.Lock()
	s.requests = append(s.requests, request)
	for _, rule := range s.rules {
		if strings.Contains(request, rule.match) {
			next := handler
			handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { rule.handler(w, r, next) })
		}
	}
	s.mu.Unlock()
	handler.ServeHTTP(w, r)
}

// Requests returns the requests so far, as "GET BUCKET/OBJECT" and "LIST BUCKET/PREFIX".
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Intercept puts handler in front of the requests that contain match, until undo is
// called. The latest one comes first.
func (s *Server) Intercept(match string, handler Interceptor) (undo func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	added := &rule{match, handler}
	s.rules = append(s.rules, added)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.rules = slices.DeleteFunc(s.rules, func(r *rule) bool { return r == added })
	}
}

// Refuse answers the requests that contain match with an HTTP status.
func (s *Server) Refuse(match string, status int) (undo func()) {
	return s.Intercept(match, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, http.StatusText(status), status)
	})
}

// Cut is an Interceptor that ends a body half way, as a dropped connection does.
func Cut(w http.ResponseWriter, r *http.Request, next http.Handler) {
	whole := httptest.NewRecorder()
	next.ServeHTTP(whole, r)
	maps.Copy(w.Header(), whole.Header())
	w.Header().Set("Content-Length", strconv.Itoa(whole.Body.Len()))
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
}

// Delay adds a wait to every request.
func (s *Server) Delay(d time.Duration) (undo func()) {
	return s.Intercept("", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		time.Sleep(d)
		next.ServeHTTP(w, r)
	})
}

// Hold keeps the requests that contain match waiting until release is called.
func (s *Server) Hold(match string) (release func()) {
	released := make(chan struct{})
	s.Intercept(match, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		select {
		case <-released:
			next.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
	return sync.OnceFunc(func() { close(released) })
}

// Put stores files below dir as Prow's uploader does: text above 1 KiB is
// gzip-encoded, and a name loses its final ".gz".
func (s *Server) Put(bucket, dir string, files Files) {
	for name, content := range files {
		object := fakestorage.Object{Content: []byte(content)}
		name, gzipped := strings.CutSuffix(name, ".gz")
		if !gzipped && len(content) > 1024 && slices.Contains([]string{".txt", ".log", ".json", ".yaml"}, path.Ext(name)) {
			object.Content = []byte(Gzip(content))
			object.ContentEncoding = "gzip"
		}
		object.BucketName = bucket
		object.Name = path.Join(dir, name)
		s.fake.CreateObject(object)
	}
}

// PutRun stores a periodic job's run in Bucket and returns its link on Deck.
func (s *Server) PutRun(job, buildID string, files Files) string {
	s.Put(Bucket, path.Join("logs", job, buildID), files)
	return "https://prow.ci.openshift.org/view/gs/" + path.Join(Bucket, "logs", job, buildID)
}

// Finished returns the least that a finished run holds. result is SUCCESS,
// FAILURE or ABORTED.
func Finished(result string, at time.Time, buildLog string) Files {
	return Files{
		"started.json":  fmt.Sprintf(`{"timestamp":%d}`, at.Add(-time.Hour).Unix()),
		"finished.json": fmt.Sprintf(`{"timestamp":%d,"passed":%t,"result":%q}`, at.Unix(), result == "SUCCESS", result),
		"build-log.txt": buildLog,
	}
}

// Load returns the files below a local folder.
func Load(t testing.TB, dir string) Files {
	files, err := ReadFolder(dir)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// ReadFolder is Load outside a test.
func ReadFolder(dir string) (Files, error) {
	files, folder := Files{}, os.DirFS(dir)
	err := fs.WalkDir(folder, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := fs.ReadFile(folder, name)
		files[name] = string(data)
		return err
	})
	return files, err
}

// Gzip returns content compressed.
func Gzip(content string) string {
	var b bytes.Buffer
	z, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed) // the level is valid, and a Buffer takes all
	_, _ = z.Write([]byte(content))
	_ = z.Close()
	return b.String()
}

// Tar returns files as a tar archive, in the order of their names.
func Tar(files Files) string {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = w.WriteHeader(&tar.Header{Name: "./" + name, Mode: 0o644, Size: int64(len(files[name]))})
		_, _ = w.Write([]byte(files[name]))
	}
	_ = w.Close()
	return b.String()
}
