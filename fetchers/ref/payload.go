package ref

import (
	"github.com/prow-lookout/lookout/internal/base/payloadtag"
)

// ParsePayload returns the stream and the name of the release payload that a text is: a tag such
// as 4.22.0-0.nightly-2026-03-20-053450, its image reference, or a link to its page.
func ParsePayload(text string) (stream, name string, ok bool) {
	tag, ok := payloadtag.Parse(trimPasted(text))
	if u, err := parseLink(text); !ok && err == nil && u.Scheme != "gs" {
		tag, ok = payloadtag.ParseLink(u)
	}
	return tag.Stream, tag.Name, ok
}
