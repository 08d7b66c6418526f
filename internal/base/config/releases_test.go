package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestMistakesInReleases(t *testing.T) {
	const route = "{stream: 4.22.0-0.nightly, channel: C1}"
	for file, want := range map[string]string{
		"releases: {watch: [{channel: C1}]}":                                             "is not a stream's name",
		"releases: {watch: [{stream: 4.22.0-0.nightly-2026-03-20-053450, channel: C1}]}": "its stream is 4.22.0-0.nightly",
		"releases: {watch: [{stream: 4-stable, channel: '#releases'}]}":                  "is not a channel id",
		"releases: {watch: [" + route + ", " + route + "]}":                              "repeats an earlier entry",
		"releases: {watch: [" + route + "]}\nhistory: {release_controller: ''}":          "no payload would be seen",
		"releases: {poll: 0s}": "must be at least 1s",
	} {
		if _, mistakes := parse([]byte(file)); len(mistakes) != 1 || !strings.Contains(fmt.Sprint(mistakes), want) {
			t.Errorf("%s: got %v, want %q", file, mistakes, want)
		}
	}
}
