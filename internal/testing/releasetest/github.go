package releasetest

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/internal/testing/faultinject"
)

// anonymousQuota is how many requests an hour GitHub serves without credentials.
const anonymousQuota = 60

// SetQuota lets GitHub serve only so many more requests.
func (s *Server) SetQuota(requests int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quota = requests
}

// Adds returns a patch that adds lines, from a line number on, in a Go function.
func Adds(function string, at int, lines ...string) string {
	header := fmt.Sprintf("@@ -%d,0 +%d,%d @@ func %s() {", at, at, len(lines), function)
	return header + "\n+" + strings.Join(lines, "\n+")
}

func (s *Server) files(w http.ResponseWriter, r *http.Request) {
	if s.quota == 0 {
		w.Header().Set("X-RateLimit-Limit", strconv.Itoa(anonymousQuota))
		w.Header().Set("X-RateLimit-Remaining", "0")
		w.Header().Set("X-RateLimit-Reset", fmt.Sprint(time.Now().Add(time.Hour).Unix()))
		faultinject.Reply(w, http.StatusForbidden, object{"message": "API rate limit exceeded for 192.0.2.1."})
		return
	}
	s.quota--
	patches := s.patches(fmt.Sprintf("https://github.com/%s/%s/pull/%s",
		r.PathValue("org"), r.PathValue("repo"), r.PathValue("number")))
	if len(patches) == 0 {
		faultinject.Reply(w, http.StatusNotFound, object{"message": "Not Found"})
		return
	}
	const defaultSize, maxSize = 30, 100
	size, err := strconv.Atoi(r.FormValue("per_page"))
	if err != nil {
		size = defaultSize
	}
	page, _ := strconv.Atoi(r.FormValue("page"))
	page = max(page, 1)
	pages := slices.Collect(slices.Chunk(slices.Sorted(maps.Keys(patches)), min(size, maxSize)))
	if page < len(pages) {
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?page=%d>; rel="next"`, s.URL, r.URL.Path, page+1))
	}
	files := []object{}
	if page <= len(pages) {
		for _, path := range pages[page-1] {
			files = append(files, object{"filename": path, "status": "modified", "patch": patches[path]})
		}
	}
	faultinject.Reply(w, http.StatusOK, files)
}

func (s *Server) patches(link string) map[string]string {
	for _, p := range s.payloads {
		if i := slices.IndexFunc(p.Pulls, func(pull Pull) bool { return pull.URL() == link }); i >= 0 {
			return p.Pulls[i].Files
		}
	}
	return nil
}
