package input

import (
	"slices"

	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/base/payloadtag"
)

// Payload returns the release payload that a text is the tag or the link of.
func Payload(text string) (payloadtag.Tag, bool) {
	stream, name, ok := ref.ParsePayload(text)
	return payloadtag.Tag{Name: name, Stream: stream}, ok
}

// Payloads returns a link or a tag for each payload that a person's question is about:
// those among its links, or else those that its words name.
func Payloads(links []string, words string) []string {
	var found []string
	var tags []payloadtag.Tag
	for _, link := range links {
		if tag, ok := Payload(link); ok && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
			found = append(found, link)
		}
	}
	if len(links) > 0 {
		return found
	}
	for _, tag := range payloadtag.FindAll(words) {
		found = append(found, tag.Name)
	}
	return found
}
