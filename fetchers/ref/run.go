// Package ref parses references to Prow runs and to bugs, as people and other
// bots write them. It parses links and never fetches them.
package ref

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// ErrNoRun is wrapped by every error of ParseRun.
var ErrNoRun = errors.New("not a link to a Prow run")

// A Run refers to one run of a Prow job. Job and BuildID identify it.
type Run struct {
	Job     string `json:"job"`
	BuildID string `json:"build_id"`
	// Bucket is empty where the link names none.
	Bucket string `json:"bucket,omitempty"`
	// Path is the run's folder in the bucket. It is empty where it has to be
	// looked up, as for a pointer file.
	Path string `json:"path,omitempty"`
}

// Key is equal for all references to one run.
func (r Run) Key() string { return r.Job + "/" + r.BuildID }

// String returns a link that ParseRun turns back into r.
func (r Run) String() string {
	switch {
	case r.Bucket == "":
		return "https://prow.ci.openshift.org/view/prowjob/" + r.Key()
	case r.Path == "":
		return "gs://" + r.Bucket + "/pr-logs/directory/" + r.Key() + ".txt"
	}
	return "gs://" + r.Bucket + "/" + r.Path
}

var (
	bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)
	folderName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]*$`)
)

// ParseRun parses a link to a run, or to any file in it: on Deck, gcsweb, Cloud Storage
// or Lookout's own pages, also in Slack's markup. The error says what is wrong with it.
func ParseRun(link string) (Run, error) {
	u, err := parseLink(link)
	if err != nil {
		return Run{}, ErrNoRun
	}
	if location, ok := storageLocation(u); ok {
		return inBucket(location)
	}
	parts := segments(u.Path)
	switch {
	case hasPrefix(parts, "view", "prowjob") && len(parts) >= 4:
		return validated(Run{Job: parts[2], BuildID: parts[3]})
	case hasPrefix(parts, "log") && u.Query().Has("job"):
		return validated(Run{Job: u.Query().Get("job"), BuildID: u.Query().Get("id")})
	case hasPrefix(parts, "job-history"), hasPrefix(parts, "pr-history"):
		return Run{}, fmt.Errorf("%w: it lists many runs, so open one and use its link", ErrNoRun)
	case hasPrefix(parts, "prowjob") && u.Query().Has("prowjob"):
		return Run{}, fmt.Errorf("%w: it names the ProwJob resource, so use the link in its status.url", ErrNoRun)
	}
	return parseRunPage(parts)
}

// storageLocation returns the bucket's name and the path in it, if a link shows them.
func storageLocation(u *url.URL) (location []string, ok bool) {
	parts := segments(u.Path)
	switch {
	case u.Scheme == "gs":
		return append([]string{u.Host}, parts...), true
	case u.Host == "storage.googleapis.com", u.Host == "storage.cloud.google.com":
		return parts, true
	case strings.HasSuffix(u.Host, ".storage.googleapis.com"):
		return append([]string{strings.TrimSuffix(u.Host, ".storage.googleapis.com")}, parts...), true
	case hasPrefix(parts, "view", "gs"), hasPrefix(parts, "view", "gcs"), hasPrefix(parts, "storage", "browser"):
		return parts[2:], true
	case hasPrefix(parts, "gcs"):
		return parts[1:], true
	}
	return nil, false
}

// parseRunPage parses the path of Lookout's own page, which ends in runs/JOB/ID below any prefix.
// On other sites, such as GitHub Actions, a number follows "runs".
func parseRunPage(parts []string) (Run, error) {
	n := len(parts)
	if n < 3 || parts[n-3] != "runs" || IsBuildID(parts[n-2]) || !IsBuildID(parts[n-1]) {
		return Run{}, ErrNoRun
	}
	return validated(Run{Job: parts[n-2], BuildID: parts[n-1]})
}

var groupPage = regexp.MustCompile(`/groups/([0-9a-f]{12})/?$`)

// ParseGroup returns the id in a link to Lookout's page of a group of runs.
func ParseGroup(link string) (id string, ok bool) {
	u, err := parseLink(link)
	if err != nil || u.Scheme == "gs" {
		return "", false
	}
	m := groupPage.FindStringSubmatch(u.Path)
	if m == nil {
		return "", false
	}
	return m[1], true
}

// RunAt returns the run that an object or folder of a bucket belongs to.
//
// Deprecated: call ParseRun with gs://BUCKET/OBJECT.
func RunAt(bucket, object string) (Run, error) {
	return inBucket(append([]string{bucket}, segments(object)...))
}

// inBucket parses a bucket's name followed by a path in it.
func inBucket(parts []string) (Run, error) {
	if len(parts) < 2 || !bucketName.MatchString(parts[0]) {
		return Run{}, ErrNoRun
	}
	bucket, parts := parts[0], parts[1:]
	if hasPrefix(parts, "pr-logs", "directory") && len(parts) >= 4 {
		return validated(Run{Bucket: bucket, Job: parts[2], BuildID: strings.TrimSuffix(parts[3], ".txt")})
	}
	var depth int // of the run's folder
	switch {
	case hasPrefix(parts, "logs"):
		depth = 3
	case hasPrefix(parts, "pr-logs", "pull") && len(parts) > 2 && (parts[2] == "batch" || IsBuildID(parts[2])):
		depth = 5
	case hasPrefix(parts, "pr-logs"):
		depth = 6
	default:
		return Run{}, fmt.Errorf("%w: its path begins with neither logs/ nor pr-logs/", ErrNoRun)
	}
	if len(parts) < depth {
		return Run{}, fmt.Errorf("%w: it ends before the run's build id", ErrNoRun)
	}
	parts = parts[:depth]
	if slices.ContainsFunc(parts, func(s string) bool { return !folderName.MatchString(s) }) {
		return Run{}, fmt.Errorf("%w: its path holds characters that Prow does not use", ErrNoRun)
	}
	return validated(Run{Bucket: bucket, Path: path.Join(parts...), Job: parts[depth-2], BuildID: parts[depth-1]})
}

func validated(r Run) (Run, error) {
	if !folderName.MatchString(r.Job) || !IsBuildID(r.BuildID) {
		return Run{}, fmt.Errorf("%w: it has no job name followed by a numeric build id", ErrNoRun)
	}
	return r, nil
}

// IsBuildID reports whether s has the form of a build id.
func IsBuildID(s string) bool {
	return s != "" && len(s) <= 20 && strings.Trim(s, "0123456789") == ""
}

// parseLink parses a link as it was pasted: perhaps in Slack's <url|label>,
// with entities, without its scheme, or with a sentence's punctuation around it.
func parseLink(link string) (*url.URL, error) {
	link, _, _ = strings.Cut(trimPasted(link), "|")
	link = strings.ReplaceAll(link, "&amp;", "&")
	if host, _, _ := strings.Cut(link, "/"); strings.Contains(strings.Trim(host, "."), ".") {
		link = "https://" + link
	}
	u, err := url.Parse(link)
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"https", "http", "gs"}, u.Scheme) || u.Host == "" {
		return nil, errors.New("no link")
	}
	u.Host = strings.ToLower(u.Host)
	return u, nil
}

// trimPasted removes the spaces, quotes and punctuation that come with a word out of a sentence.
func trimPasted(word string) string {
	const around = " \t\r\n\ufeff\u200b\u00a0<>()[]*\"'`“”‘’"
	return strings.TrimRight(strings.TrimLeft(word, around), around+".,;:!?…。")
}

func segments(p string) []string {
	return strings.FieldsFunc(p, func(r rune) bool { return r == '/' })
}

func hasPrefix(parts []string, prefix ...string) bool {
	return len(parts) >= len(prefix) && slices.Equal(parts[:len(prefix)], prefix)
}
