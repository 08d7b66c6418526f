package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v57/github"

	"github.com/prow-lookout/lookout/internal/base/redact"
)

// ErrNoGitHub is wrapped by an error that any other diff would meet too.
var ErrNoGitHub = errors.New("GitHub gave no diffs")

const (
	// diffRetention outlasts the time for which a payload is looked into. Diffs are most of the cache.
	diffRetention = 14 * 24 * time.Hour
	filesPerPage  = 100
	maxFilePages  = 5
	// maxPatch and maxPatches bound the bytes that are kept of one file and of one pull request.
	maxPatch   = 64 << 10
	maxPatches = 384 << 10
)

// A Diff holds the files that a pull request changed.
type Diff struct {
	Files []File
	// Cut says that there are more files.
	Cut bool
}

// A File is one changed file.
type File struct {
	Path string
	// Patch holds its hunks in unified format, redacted. It is cut or empty if the change is large.
	Patch string
}

// IsVendored reports whether the file is a copy of another repository's.
func (f File) IsVendored() bool {
	return strings.Contains("/"+f.Path, "/vendor/") || strings.Contains("/"+f.Path, "/node_modules/")
}

// Diff returns a pull request's changes. That of a merged one never changes, so it is fetched once.
func (s *Source) Diff(ctx context.Context, pull Pull) (*Diff, error) {
	return fetchOnce(ctx, s, "diff/"+pull.Name(), diffRetention, func() (*Diff, error) {
		if s.github == nil {
			return nil, ErrNoGitHub
		}
		diff, err := s.listFiles(ctx, pull)
		if err != nil {
			return nil, githubError(ctx, err)
		}
		diff.shorten()
		return diff, nil
	})
}

// listFiles uses the list of files because GitHub refuses the raw diff of a large pull request.
func (s *Source) listFiles(ctx context.Context, pull Pull) (*Diff, error) {
	org, repo, _ := strings.Cut(pull.Repo, "/")
	diff := new(Diff)
	for page := 1; ; page++ {
		options := &github.ListOptions{PerPage: filesPerPage, Page: page}
		files, resp, err := s.github.PullRequests.ListFiles(ctx, org, repo, pull.Number, options)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			patch := firstLines(redact.String(f.GetPatch()), maxPatch)
			diff.Files = append(diff.Files, File{Path: f.GetFilename(), Patch: patch})
		}
		diff.Cut = resp.NextPage != 0
		// Files are listed by name, so little else follows vendor/.
		reachedVendor := len(files) > 0 && strings.HasPrefix(files[len(files)-1].GetFilename(), "vendor/")
		if !diff.Cut || reachedVendor || page == maxFilePages {
			return diff, nil
		}
	}
}

// firstLines returns as many whole lines of text as fit in size bytes.
func firstLines(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.Clone(text[:strings.LastIndexByte(text[:size], '\n')+1])
}

// shorten keeps as many patches as fit in maxPatches: the repository's own first, and small before large.
func (d *Diff) shorten() {
	cost := func(f *File) int {
		if f.IsVendored() {
			return maxPatch + len(f.Patch)
		}
		return len(f.Patch)
	}
	var files []*File
	for i := range d.Files {
		files = append(files, &d.Files[i])
	}
	slices.SortStableFunc(files, func(a, b *File) int { return cmp.Compare(cost(a), cost(b)) })
	room := maxPatches
	for _, f := range files {
		room -= len(f.Patch)
		if room < 0 {
			f.Patch = ""
		}
	}
}

// githubError says why a diff is missing, without the addresses that go-github's errors hold.
func githubError(ctx context.Context, err error) error {
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		return fmt.Errorf("%w: its limit of %d requests an hour is used up until %s",
			ErrNoGitHub, limit.Rate.Limit, limit.Rate.Reset.UTC().Format("15:04 UTC"))
	}
	if _, ok := errors.AsType[*github.AbuseRateLimitError](err); ok {
		return fmt.Errorf("%w: it asks for a pause", ErrNoGitHub)
	}
	refusal, answered := errors.AsType[*github.ErrorResponse](err)
	if !answered {
		slog.WarnContext(ctx, "GitHub did not answer", "error", err)
		return fmt.Errorf("%w: it did not answer", ErrNoGitHub)
	}
	switch code := refusal.Response.StatusCode; code {
	case http.StatusNotFound:
		return errors.New("GitHub does not show them")
	case http.StatusUnauthorized:
		return fmt.Errorf("%w: it did not accept the credentials", ErrNoGitHub)
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable:
		return fmt.Errorf("%w: it answered %d %s", ErrNoGitHub, code, http.StatusText(code))
	default:
		return fmt.Errorf("GitHub answered %d %s", code, http.StatusText(code))
	}
}
