package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/releasetest"
	"github.com/prow-lookout/lookout/internal/testing/slacktest"
)

func TestDigestIsPosted(t *testing.T) {
	slack := slacktest.New(t, "C0123ABCD")
	slack.LiftRateLimits()
	t.Cleanup(func() { // scripts are parallel tests, and so end after this function
		posts := slack.Posts()
		if len(posts) == 0 || !strings.Contains(posts[0].Shown(), "Morning, 13 Jul 2020") {
			t.Fatalf("posts: %+v", posts)
		}
		thread := slack.Replies(posts[0])
		if len(thread) == 0 || len(posts) != 1+len(thread) || !strings.Contains(thread[len(thread)-1].Shown(), "sprockets") {
			t.Errorf("%d posts, with this thread: %+v", len(posts), thread)
		}
	})
	runScripts(t, "testdata/digest", func(env *testscript.Env) error {
		env.Setenv("TOKEN", slacktest.BotToken)
		config := fmt.Sprintf("slack: {api_url: %q}\ndigests: [{name: Morning, channel: C0123ABCD}]\n", slack.APIURL())
		return os.WriteFile(filepath.Join(env.WorkDir, "lookout.yaml"), []byte(config), 0o600)
	})
}

func TestTheExamplePayloadInADigestAndOnAPage(t *testing.T) {
	payloads, err := releasetest.Load("../../examples/payloads.yaml")
	if err != nil {
		t.Fatal(err)
	}
	controller, gcs := releasetest.New(t, payloads...), gcstest.New(t)
	gcs.Put(gcstest.Bucket, "logs", gcstest.Load(t, "../../examples/logs"))
	runScripts(t, "testdata/suspects", func(env *testscript.Env) error {
		env.Setenv("STORAGE_EMULATOR_HOST", gcs.URL)
		return os.WriteFile(filepath.Join(env.WorkDir, "lookout.yaml"), []byte(controller.Settings()), 0o600)
	})
}
