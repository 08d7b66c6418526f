package main

import (
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
)

func TestMCPAnswersForTheTerminalAndPrintsOnlyTheProtocol(t *testing.T) {
	t.Parallel()
	storetest.EachAddress(t, func(t *testing.T, address string) {
		d := deploy(t, address, `audiences: [{at: [terminal], sees: ["bucket:qe-private-deck"]}]`)
		cmd := d.command("mcp")
		var logged strings.Builder
		cmd.Stderr = &logged
		// The client ends the session if the command prints anything but the protocol.
		transport := &mcp.CommandTransport{Command: cmd}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer session.Close()
		triage := func(input string) string {
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{
				Name: "triage", Arguments: map[string]string{"input": input},
			})
			if err != nil {
				t.Fatal(err)
			}
			return result.Content[0].(*mcp.TextContent).Text
		}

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

		if err := session.Close(); err != nil || cmd.ProcessState.ExitCode() != 0 {
			t.Errorf("at the end of its input, the command ended with %v: %s", cmd.ProcessState, &logged)
		}
		if recorded := d.run("triage", "--offline", link); !strings.Contains(recorded, message) {
			t.Errorf("the run was not recorded: %s", recorded)
		}
	})
}
