// Lookout names the likely root cause of an OpenShift or Kubernetes CI failure
// and finds the prior bugs that share it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() { os.Exit(run(os.Args[1:])) }

// A usageError is a mistake in the command line, which exits with status 2.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	a := new(app)
	defer a.close()
	root := rootCommand(a)
	root.SetArgs(args)

	// An error before a command starts comes from cobra, and is a mistake in the command line.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case !started || errors.As(err, new(usageError)):
		fmt.Fprintf(os.Stderr, "lookout: %v\nSee '%s --help'.\n", err, cmd.CommandPath())
		return 2
	default:
		fmt.Fprintf(os.Stderr, "lookout: %v\n", err)
		return 1
	}
}

func rootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "lookout",
		Short: "Name the likely cause of an OpenShift or Kubernetes CI failure, and its prior bugs",
		Example: `  lookout triage https://prow.ci.openshift.org/view/gs/BUCKET/logs/JOB/ID
  lookout triage must-gather.tar.gz
  lookout serve --config lookout.yaml`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.DB, "db", "",
		"SQLite `file` or postgres:// address (default $LOOKOUT_DB, or lookout.db in your data folder)")
	flags.StringVar(&a.Config, "config", "", "configuration `file`")
	flags.StringVar(&a.Signatures, "signatures", "",
		"`folder` of signatures that add to or replace the built-in ones")
	flags.BoolVar(&a.Offline, "offline", false, "contact no service; list each link as unread")
	root.AddCommand(
		triageCommand(a), grepCommand(a), bugsCommand(a), signaturesCommand(a),
		digestCommand(a), seenCommand(a), backfillCommand(a), forgetCommand(a),
		mcpCommand(a),
		serveCommand(a), jobsCommand(a), doctorCommand(a), dbCommand(a), versionCommand(), completionCommand(),
	)
	return root
}

// group returns a command that only holds others. Unlike cobra's default, it makes
// an unknown subcommand an error.
func group(use, short, example string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Example: example, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}
