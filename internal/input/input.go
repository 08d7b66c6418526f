// Package input tells what kind of input a string is: standard input, a local
// path, a reference (one link, one bug's key or one payload's tag), or any other text.
package input

import (
	"os"
	"strings"

	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/base/bugid"
)

// A Kind is what an argument of a command names.
type Kind int

// The kinds of argument. A path that exists comes first, whatever else it looks like.
const (
	Stdin Kind = iota
	Folder
	// File is also the kind of an argument that can be nothing else, so that the error is "no such file".
	File
	// Run is a link to a Prow run.
	Run
	// Other is a bug's key, a payload's tag, any other link, or a text with a link in it.
	Other
)

// An Argument is an input as a command is given it.
type Argument struct {
	Kind Kind
	// Run is set for the kind Run.
	Run ref.Run
}

// Parse tells what an argument names. It looks at the file system, so never
// call it with what a remote user typed.
func Parse(arg string) Argument {
	if arg == "-" {
		return Argument{Kind: Stdin}
	}
	if info, err := os.Stat(arg); err == nil && info.IsDir() {
		return Argument{Kind: Folder}
	}
	if _, err := os.Lstat(arg); err == nil || (!hasLink(arg) && !IsReference(arg)) {
		return Argument{Kind: File}
	}
	if run, err := ref.ParseRun(arg); err == nil {
		return Argument{Kind: Run, Run: run}
	}
	return Argument{Kind: Other}
}

// BugID returns the id under which the index holds the bug that a person named.
// An imported bug may have any id, so a text that is no link or key is taken for one.
func BugID(text string) string {
	if bug, err := ref.ParseBug(text); err == nil {
		return bugid.FromLocal(bug.Tracker, bug.ID)
	}
	return bugid.Normalize(text)
}

// IsReference reports whether a text is one link, one bug's key or one payload's tag, and nothing else.
func IsReference(text string) bool {
	_, err := ref.ParseBug(text)
	isBug := err == nil
	if isBug && !hasLink(text) {
		return true // a key such as "Bug 123" may hold a space
	}
	if _, isPayload := Payload(text); isPayload && isOneWord(text) {
		return true
	}
	if !isOneWord(text) || len(ref.Links(text)) > 1 {
		return false
	}
	_, isGroup := ref.ParseGroup(text)
	_, err = ref.ParseRun(text)
	if isBug || isGroup || err == nil {
		return true
	}
	// A link to something else is a reference too, so that the error says what is wrong with it.
	// A run's link with a word stuck to it, as in "see:LINK", is a text.
	return hasLink(text) && len(ref.Runs(text)) == 0
}

func hasLink(text string) bool { return strings.Contains(text, "://") }

// isOneWord counts Slack's <link|label> as one word, whatever spaces its label has.
func isOneWord(text string) bool {
	isSlackLink := strings.HasPrefix(text, "<") && strings.HasSuffix(text, ">")
	return isSlackLink || len(strings.Fields(text)) <= 1
}
