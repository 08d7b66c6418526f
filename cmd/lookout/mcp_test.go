package main

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
)

// An assistantSession is the SDK's client, connected to `lookout mcp`.
type assistantSession struct {
	*mcp.ClientSession
	t      testing.TB
	server *exec.Cmd
	// log may be read once the session is closed.
	log strings.Builder
}

func (d *deployment) connectAssistant() *assistantSession {
	s := &assistantSession{t: d.t, server: d.command("mcp")}
	s.server.Stderr = &s.log
	// The client ends the session if the command prints anything but the protocol.
	transport := &mcp.CommandTransport{Command: s.server}
	var err error
	s.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(d.t.Context(), transport, nil)
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { _ = s.Close() })
	return s
}

func (s *assistantSession) call(tool string, arguments map[string]string) string {
	s.t.Helper()
	result, err := s.CallTool(s.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		s.t.Fatal(err)
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func TestMCPAnswersForTheTerminalAndPrintsOnlyTheProtocol(t *testing.T) {
	t.Parallel()
	storetest.EachAddress(t, func(t *testing.T, address string) {
		d := deploy(t, address, `audiences: [{at: [terminal], sees: ["bucket:qe-private-deck"]}]`)
		session := d.connectAssistant()
		triage := func(input string) string { return session.call("triage", map[string]string{"input": input}) }

		const message = "failed to turn the crank"
		link := d.gcs.PutRun(servedJob, "7", gcstest.Finished("FAILURE", time.Now(), "error: "+message+"\n"))
		if answer := triage(link); !strings.Contains(answer, message) {
			t.Errorf("the answer is %s", answer)
		}
		// The first bucket gets past the audience's check, and no further.
		for bucket, want := range map[string]string{"qe-private-deck": "not listed", "origin-ci-private": "is restricted"} {
			if answer := triage("gs://" + bucket + "/logs/job/7"); !strings.Contains(answer, want) {
				t.Errorf("%s: the answer is %q, want %q", bucket, answer, want)
			}
		}

		if err := session.Close(); err != nil || session.server.ProcessState.ExitCode() != 0 {
			t.Errorf("at the end of its input, the command ended with %v: %s", session.server.ProcessState, &session.log)
		}
		if recorded := d.run("triage", "--offline", link); !strings.Contains(recorded, message) {
			t.Errorf("the run was not recorded: %s", recorded)
		}
	})
}
