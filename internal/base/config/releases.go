package config

import (
	"net/url"
	"slices"
	"time"

	"github.com/prow-lookout/lookout/internal/base/payloadtag"
)

// Releases says which release streams are watched.
type Releases struct {
	Watch []StreamRoute `yaml:"watch"`
	// Poll is the pause between two looks at the streams.
	Poll time.Duration `yaml:"poll"`
}

// A StreamRoute sends a stream's rejected payloads to a Slack channel.
type StreamRoute struct {
	// Stream is a name such as 4.22.0-0.nightly.
	Stream  string `yaml:"stream"`
	Channel string `yaml:"channel"`
}

// PayloadURL returns the address of a payload's page, or "" without a PublicURL.
func (w Web) PayloadURL(tag payloadtag.Tag) string { return w.Page(PayloadPath(tag)) }

// PayloadPath returns the path of a payload's page. It has the stream if the payload's name does not.
func PayloadPath(tag payloadtag.Tag) string {
	path := "/payloads/" + url.PathEscape(tag.Name)
	if named, _ := payloadtag.Parse(tag.Name); named.Stream != tag.Stream {
		path += "?stream=" + url.QueryEscape(tag.Stream)
	}
	return path
}

func defaultReleases() Releases { return Releases{Poll: 5 * time.Minute} }

func (r Releases) validate(v *validator, history History) {
	v.require(r.Poll >= time.Second, "releases.poll", "must be at least 1s")
	v.require(len(r.Watch) == 0 || history.ReleaseController != "",
		"releases.watch", "history.release_controller is empty, so no payload would be seen")
	for i, route := range r.Watch {
		key := indexed("releases.watch", i)
		if tag, isPayload := payloadtag.Parse(route.Stream); isPayload {
			v.fail(key+".stream", "%q is one payload; its stream is %s", route.Stream, tag.Stream)
		} else {
			v.require(payloadtag.IsStream(route.Stream),
				key+".stream", "%q is not a stream's name such as 4.22.0-0.nightly", route.Stream)
		}
		v.slackChannel(key+".channel", route.Channel)
		v.require(!slices.Contains(r.Watch[:i], route), key, "repeats an earlier entry")
	}
}
