package doctor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/prow-lookout/lookout/internal/testing/releasetest"
)

func TestWatchedStreams(t *testing.T) {
	in := install(t)
	controller := releasetest.New(t, releasetest.Payload{Tag: "4.22.0-0.nightly-2026-03-20-053450", Phase: "Accepted"})
	in.file += fmt.Sprintf(`
history: {release_controller: %q}
releases: {watch: [{stream: 4.22.0-0.nightly, channel: C1}, {stream: 4.22.0-0.nighty, channel: C9}]}
`, controller.URL)

	in.Offline = true
	if output, failures := in.examine(); failures > 0 || len(controller.Requests("")) > 0 {
		t.Errorf("offline, the controller got %v:\n%s", controller.Requests(""), output)
	}
	in.Offline = false
	output, _ := in.examine()
	for _, want := range []string{
		"ok    stream 4.22.0-0.nightly: has 1 payload", "FAIL  stream 4.22.0-0.nighty: ", "FAIL  channel C9: ",
	} {
		if !strings.Contains(output, want) {
			t.Errorf("no %q in:\n%s", want, output)
		}
	}
}
