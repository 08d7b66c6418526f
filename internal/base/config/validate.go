package config

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
)

// validate returns every mistake in the values. Each starts with a dotted key, by which Load finds its line.
func (c *Config) validate() error {
	var v validator
	c.GCS.validate(&v)
	c.Limits.validate(&v)
	c.Server.validate(&v)
	c.Slack.validate(&v)
	c.Prow.validate(&v, c.GCS)
	c.Releases.validate(&v, c.History)
	c.Jira.validate(&v)
	c.Bugzilla.validate(&v)
	c.GitHub.validate(&v)
	c.Web.validate(&v)
	c.History.validate(&v)
	validateDigests(&v, c.Digests)
	c.Audiences.validate(&v)
	return errors.Join(v.errs...)
}

// A validator collects mistakes.
type validator struct{ errs []error }

// fail records a mistake in the setting key.
func (v *validator) fail(key, format string, args ...any) {
	v.errs = append(v.errs, errors.New(key+": "+fmt.Sprintf(format, args...)))
}

// require records a mistake unless ok is true.
func (v *validator) require(ok bool, key, format string, args ...any) {
	if !ok {
		v.fail(key, format, args...)
	}
}

// noError records err as a mistake, unless it is nil.
func (v *validator) noError(key string, err error) {
	v.require(err == nil, key, "%v", err)
}

func (v *validator) notNegative(key string, n int64) {
	v.require(n >= 0, key, "must not be negative")
}

func (v *validator) positive(key string, n int64) {
	v.notNegative(key, n)
	v.require(n != 0, key, "must be more than zero")
}

// eachMatches requires every entry of a list to match form. want describes the form.
func (v *validator) eachMatches(key string, list []string, form *regexp.Regexp, want string) {
	for i, entry := range list {
		v.require(form.MatchString(entry), indexed(key, i), "%q is not %s", entry, want)
	}
}

var slackChannelID = regexp.MustCompile(`^[CGD][A-Z0-9]+$`)

func (v *validator) slackChannel(key, id string) {
	v.require(slackChannelID.MatchString(id), key,
		"%q is not a channel id such as C0123ABCD; Slack shows it at the foot of the channel's details", id)
}

// indexed returns the key of an entry of a list, as in "prow.routes[0]".
func indexed(key string, i int) string { return fmt.Sprintf("%s[%d]", key, i) }

// parseHTTP parses an address. ok is false unless it is HTTP or HTTPS, and has a host.
func parseHTTP(address string) (u *url.URL, ok bool) {
	u, err := url.Parse(address)
	return u, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}
