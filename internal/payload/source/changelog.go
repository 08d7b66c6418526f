package source

import (
	"context"
	"errors"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/base/redact"
)

// A Changelog lists what came into a payload since an earlier one.
type Changelog struct {
	From  string
	Pulls []Pull
	// Upgraded describes the parts that changed without a pull request, such as the operating system.
	Upgraded []string
}

// A Pull is a merged pull request.
type Pull struct {
	URL string
	// Repo is ORG/NAME.
	Repo   string
	Number int
	Title  string
	// Images are those of the payload that are built from Repo.
	Images []string
	// Bugs holds the keys of the issues that the title named.
	Bugs []string
}

// Name returns ORG/NAME#NUMBER.
func (p Pull) Name() string { return p.Repo + "#" + strconv.Itoa(p.Number) }

// errChangelogPending is for an answer with an empty changelog. The controller gives
// that after 15 seconds, and goes on making the changelog.
var errChangelogPending = fmt.Errorf("%w: it has not made the changelog yet", ErrUnavailable)

// Changelog returns what came into a payload since from. If from is "", the controller
// chooses the payload before it.
func (s *Source) Changelog(ctx context.Context, from string, to payloadtag.Tag) (*Changelog, error) {
	return fetchOnce(ctx, s, "changelog/"+from+"/"+to.Name, s.retention, func() (*Changelog, error) {
		path := to.Path()
		if from != "" {
			path += "?from=" + url.QueryEscape(from)
		}
		if wait := time.Until(time.Unix(s.busyUntil.Load(), 0)); wait > 0 {
			return nil, &busyError{status: http.StatusTooManyRequests, retryAfter: wait}
		}
		answer, err := get[changelogAnswer](ctx, s, to.Stream, path)
		if busy, ok := errors.AsType[*busyError](err); ok {
			s.busyUntil.Store(time.Now().Add(min(busy.retryAfter, time.Hour)).Unix())
		}
		if err != nil {
			return nil, err
		}
		if answer.Log.From.Name == "" {
			return nil, errChangelogPending
		}
		return answer.changelog(), nil
	})
}

// changelogAnswer is the part of the controller's APIReleaseInfo that has the changelog.
type changelogAnswer struct {
	Log struct {
		From struct {
			Name string `json:"name"`
		} `json:"from"`
		Components []struct {
			Name    string `json:"name"`
			Version string `json:"version"`
			From    string `json:"from"`
		} `json:"components"`
		NewImages     []imageAnswer `json:"newImages"`
		UpdatedImages []imageAnswer `json:"updatedImages"`
	} `json:"changeLogJson"`
}

type imageAnswer struct {
	// Name is one image, or several with commas between them.
	Name    string `json:"name"`
	Commits []struct {
		Subject string            `json:"subject"`
		PullURL string            `json:"pullURL"`
		Bugs    map[string]string `json:"bugs"`
		Issues  map[string]string `json:"issues"`
	} `json:"commits"`
}

var pullLink = regexp.MustCompile(`^https://[\w.-]+/(\w[\w.-]*/\w[\w.-]*)/pull/(\d{1,9})$`)

func (a *changelogAnswer) changelog() *Changelog {
	log := &Changelog{From: a.Log.From.Name}
	for _, c := range a.Log.Components {
		if c.From != "" && c.From != c.Version {
			log.Upgraded = append(log.Upgraded, fmt.Sprintf("%s went from %s to %s", c.Name, c.From, c.Version))
		}
	}
	index := map[string]int{} // of each link in log.Pulls
	for _, image := range slices.Concat(a.Log.UpdatedImages, a.Log.NewImages) {
		for _, commit := range image.Commits {
			m := pullLink.FindStringSubmatch(commit.PullURL)
			if m == nil { // a commit that was pushed directly
				continue
			}
			if _, listed := index[commit.PullURL]; !listed {
				index[commit.PullURL] = len(log.Pulls)
				number, _ := strconv.Atoi(m[2])
				title := redact.String(html.UnescapeString(commit.Subject)) // the controller escapes it for its own page
				log.Pulls = append(log.Pulls, Pull{
					URL: commit.PullURL, Repo: m[1], Number: number, Title: title,
					Bugs: append(slices.Sorted(maps.Keys(commit.Issues)), slices.Sorted(maps.Keys(commit.Bugs))...),
				})
			}
			pull := &log.Pulls[index[commit.PullURL]]
			pull.Images = append(pull.Images, strings.Fields(strings.ReplaceAll(image.Name, ",", " "))...)
		}
	}
	return log
}
