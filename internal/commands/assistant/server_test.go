package assistant

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/prow-lookout/lookout"
	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/releasetest"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
	"github.com/prow-lookout/lookout/report"
)

const (
	job           = "periodic-e2e-upgrade"
	privateBucket = "secret-results"
)

// A fixture is a Lookout whose buckets, release controller and GitHub are doubles. The trackers refuse.
type fixture struct {
	t        *testing.T
	releases *releasetest.Server
	gcs      *gcstest.Server
	lookout  *lookout.Lookout
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, gcs: gcstest.New(t), releases: releasetest.New(t)}
	refuser := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(refuser.Close)
	config := filepath.Join(t.TempDir(), "lookout.yaml")
	err := os.WriteFile(config, fmt.Appendf(nil, `
gcs: {endpoint: %q, private_buckets: [%s]}
jira: {url: %[3]q}
bugzilla: {url: %[3]q}
audiences: [{at: [terminal], sees: ["jira:Staff"]}]
%s`, f.gcs.URL, privateBucket, refuser.URL, f.releases.Settings()), 0o600)
	if err == nil {
		f.lookout, err = lookout.Open(t.Context(), lookout.Options{DB: storetest.SQLite(t), Config: config})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.lookout.Close() })
	return f
}

func failedRun(log string) gcstest.Files { return gcstest.Finished("FAILURE", time.Now(), log) }

// A client is the SDK's own, connected to a server.
type client struct {
	t *testing.T
	*mcp.ClientSession
}

func connect(t *testing.T, server *mcp.Server, opts *mcp.ClientOptions) client {
	near, far := mcp.NewInMemoryTransports()
	if _, err := server.Connect(t.Context(), far, nil); err != nil {
		t.Fatal(err)
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, opts).Connect(t.Context(), near, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return client{t, session}
}

func (f *fixture) connect(clearance ...report.Restriction) client {
	return connect(f.t, NewServer(f.lookout, clearance, "test"), nil)
}

type arguments map[string]any

func (c client) call(tool string, args arguments) (text string, isError bool) {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		c.t.Fatal(err)
	}
	text = result.Content[0].(*mcp.TextContent).Text
	if len(text) > maxAnswer {
		c.t.Errorf("%s answered with %d bytes", tool, len(text))
	}
	return text, result.IsError
}

// answer returns a tool's answer, which must hold each of the wanted texts.
func (c client) answer(tool string, args arguments, want ...string) string {
	c.t.Helper()
	text, isError := c.call(tool, args)
	if isError {
		c.t.Fatalf("%s %v: %s", tool, args, text)
	}
	for _, w := range want {
		if !strings.Contains(text, w) {
			c.t.Errorf("the answer of %s lacks %q:\n%s", tool, w, text)
		}
	}
	return text
}

// refuses returns a tool's error, which must hold the wanted text.
func (c client) refuses(tool string, args arguments, want string) string {
	c.t.Helper()
	text, isError := c.call(tool, args)
	if !isError || !strings.Contains(text, want) {
		c.t.Errorf("%s %v answered %q, want an error with %q", tool, args, text, want)
	}
	return text
}

func TestOnlyTriageIsNotReadOnly(t *testing.T) {
	listed, err := newFixture(t).connect().ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, tool := range listed.Tools {
		names = append(names, tool.Name)
		if tool.Annotations.ReadOnlyHint == (tool.Name == "triage") {
			t.Errorf("%s has the annotations %+v", tool.Name, tool.Annotations)
		}
	}
	if want := []string{"digest", "lines", "seen", "similar_bugs", "triage"}; !slices.Equal(names, want) {
		t.Errorf("the tools are %v, want %v", names, want)
	}
}

func TestBadArgumentsGetAnErrorThatNamesTheCause(t *testing.T) {
	c := newFixture(t).connect()
	c.refuses("triage", arguments{}, "input")
	c.refuses("triage", arguments{"input": " \n"}, "input is empty")
	c.refuses("triage", arguments{"input": "gs://unlisted/logs/job/7"}, "not listed in gcs.buckets")
	c.refuses("similar_bugs", arguments{"input": ""}, "input is empty")
	c.refuses("seen", arguments{"text": "crank", "since": "lately"}, "since: ")
	c.refuses("digest", arguments{"jobs": "("}, "jobs: ")
	if text := c.refuses("digest", arguments{"from": strings.Repeat("soon ", 9000)}, "from: "); len(text) > 2*maxError {
		t.Errorf("an error takes %d bytes", len(text))
	}
}

func TestACrashDoesNotEndTheSession(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	addTool(server, &mcp.Tool{Name: "crash"}, func(context.Context, *mcp.CallToolRequest, struct{}) (string, error) {
		panic("on purpose")
	})
	c := connect(t, server, nil)
	for range 2 {
		c.refuses("crash", arguments{}, "a bug in Lookout")
	}
}

func TestRestrictedRunsReachOnlyAClearedAudience(t *testing.T) {
	f := newFixture(t)
	const message = "failed to turn the secret crank"
	f.gcs.Put(privateBucket, "logs/"+job+"/7", failedRun("error: "+message+"\n"))
	link := "gs://" + privateBucket + "/logs/" + job + "/7"
	calls := []struct {
		tool string
		args arguments
	}{
		{"triage", arguments{"input": link}},
		{"triage", arguments{"input": "https://lookout.example.com/runs/" + job + "/7"}},
		{"lines", arguments{"run": link, "file": "build-log.txt", "line": 1}},
		{"seen", arguments{"text": "secret crank"}},
		{"digest", arguments{}},
	}
	cleared, public := f.connect("bucket:"+privateBucket), f.connect()
	for _, call := range calls {
		cleared.answer(call.tool, call.args, message)
		if text, _ := public.call(call.tool, call.args); strings.Contains(text, message) {
			t.Errorf("%s shows a restricted run: %s", call.tool, text)
		}
	}
}
