package config

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // the image has no zone files

	"github.com/robfig/cron/v3"
)

// UpgradeJobs is the pattern of the jobs that a digest covers by default.
const UpgradeJobs = "upgrade"

// Web configures the pages, the JSON API and the metrics.
type Web struct {
	// Listen is their address. They have no login: keep it on loopback, behind a proxy that has one.
	Listen string `yaml:"listen"`
	// PublicURL is where people reach the pages. Posts link to it when it is set.
	PublicURL string `yaml:"public_url"`
}

// RunURL returns the address of a recorded run's page, or "" without a PublicURL.
func (w Web) RunURL(job, buildID string) string {
	return w.Page("/runs/" + url.PathEscape(job) + "/" + url.PathEscape(buildID))
}

// GroupURL returns the address of a group's page, or "" without a PublicURL.
func (w Web) GroupURL(group string) string { return w.Page("/groups/" + url.PathEscape(group)) }

// Page returns the address of the page at path, or "" without a PublicURL.
func (w Web) Page(path string) string {
	if w.PublicURL == "" {
		return ""
	}
	return strings.TrimRight(w.PublicURL, "/") + path
}

// History configures the record of runs.
type History struct {
	// RetentionDays counts from the day of recording. Zero keeps runs for ever.
	RetentionDays int `yaml:"retention_days"`
	// Blocking holds the patterns of the jobs whose failure rejects a payload. Without any, the controller says which.
	Blocking []string `yaml:"blocking"`
	// ReleaseController is asked about payloads. ARCH stands for the architecture.
	ReleaseController string `yaml:"release_controller"`
}

// Retention returns how long a run is kept, or zero for ever.
func (h History) Retention() time.Duration { return time.Duration(h.RetentionDays) * 24 * time.Hour }

// Digest configures one scheduled digest.
type Digest struct {
	// Name tells a digest from the others, also across restarts.
	Name string `yaml:"name"`
	// Jobs is a regular expression. The default is UpgradeJobs.
	Jobs string `yaml:"jobs"`
	// Channel is the id of a Slack channel.
	Channel string `yaml:"channel"`
	// Schedule is a cron expression, by default "0 8 * * *".
	Schedule string `yaml:"schedule"`
	// TimeZone is an IANA name, by default UTC.
	TimeZone string `yaml:"time_zone"`
}

// Times returns the digest's schedule, in wall-clock times, and its time zone.
func (d Digest) Times() (cron.Schedule, *time.Location, error) {
	if strings.Contains(d.Schedule, "TZ=") || strings.HasPrefix(d.Schedule, "@every") {
		return nil, nil, fmt.Errorf("schedule %q: give five cron fields, and the zone as time_zone", d.Schedule)
	}
	schedule, err := cron.ParseStandard("TZ=UTC " + cmp.Or(d.Schedule, "0 8 * * *"))
	if err != nil {
		return nil, nil, fmt.Errorf("schedule %q: %w", d.Schedule, err)
	}
	if schedule.Next(time.Unix(0, 0)).IsZero() {
		return nil, nil, fmt.Errorf("schedule %q never comes round", d.Schedule)
	}
	zone, err := time.LoadLocation(d.TimeZone)
	if err != nil {
		return nil, nil, fmt.Errorf("time_zone: %w", err)
	}
	return schedule, zone, nil
}

func defaultWeb() Web { return Web{Listen: "127.0.0.1:8081"} }

func defaultHistory() History {
	return History{RetentionDays: 90, ReleaseController: "https://ARCH.ocp.releases.ci.openshift.org"}
}

func (w Web) validate(v *validator) {
	if w.Listen != "" {
		_, _, err := net.SplitHostPort(w.Listen)
		v.noError("web.listen", err)
	}
	v.optionalBaseURL("web.public_url", w.PublicURL)
}

func (h History) validate(v *validator) {
	v.optionalBaseURL("history.release_controller", h.ReleaseController)
	v.require(0 <= h.RetentionDays && h.RetentionDays <= 36500,
		"history.retention_days", "must be from 1 to 36500, or 0 to keep runs for ever")
	for _, pattern := range h.Blocking {
		_, err := regexp.Compile(pattern)
		v.noError("history.blocking", err)
	}
}

func validateDigests(v *validator, digests []Digest) {
	named := map[string]bool{}
	for i, d := range digests {
		key := indexed("digests", i)
		v.require(d.Name != "" && !named[d.Name], key, "needs a name of its own")
		named[d.Name] = true
		v.slackChannel(key+".channel", d.Channel)
		_, err := regexp.Compile(d.Jobs)
		v.noError(key+".jobs", err)
		_, _, err = d.Times()
		v.noError(key, err)
	}
}

// optionalBaseURL requires an address, if there is one, to which a path can be appended.
func (v *validator) optionalBaseURL(key, address string) {
	if address == "" {
		return
	}
	u, isHTTP := parseHTTP(address)
	v.require(isHTTP && u.RawQuery == "" && u.Fragment == "", key, "%q is not an address like https://host", address)
}
