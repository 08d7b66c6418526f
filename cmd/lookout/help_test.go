package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var flagInExample = regexp.MustCompile(` --([a-z][a-z-]*)`)

// TestHelpHasExamples wants an example of each command, with only flags that it has.
func TestHelpHasExamples(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		path := cmd.CommandPath()
		if cmd.Short == "" || !strings.Contains(cmd.Example, path) {
			t.Errorf("%s: its help needs a summary and an example of its use", path)
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
		for line := range strings.Lines(cmd.Example) {
			_, args, found := strings.Cut(line, path)
			if !found || cmd.HasSubCommands() {
				continue
			}
			args, _, _ = strings.Cut(args, " | ")
			for _, m := range flagInExample.FindAllStringSubmatch(args, -1) {
				if cmd.Flag(m[1]) == nil {
					t.Errorf("%s: an example uses --%s, which it does not have", path, m[1])
				}
			}
		}
	}
	check(rootCommand(new(app)))
}
