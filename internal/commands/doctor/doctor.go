// Package doctor checks that Lookout can do what its configuration asks, and
// says how to fix what it cannot. It posts nothing and takes no message from a
// subscription.
package doctor

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/output/render"
)

// timeout bounds the checks of the database and the services, which run in parallel.
const timeout = time.Minute

// A Status is how a check went.
type Status string

// The statuses. A Warning is about something that works, though perhaps not as meant.
const (
	OK      Status = "ok"
	Skipped Status = "skip"
	Warning Status = "warn"
	Failed  Status = "FAIL"
)

// A Result is the outcome of one check. Every Warning and failure has a Fix.
type Result struct {
	Status          Status
	Subject, Detail string
	Fix             string
}

// Installation is the installation to check.
type Installation struct {
	ConfigFile   string
	SignatureDir string
	// Database is a file or a postgres:// address.
	Database string
	// Offline leaves out every check that needs the network.
	Offline bool
}

// A checker collects the results for one part of the installation.
type checker struct {
	Installation
	cfg     *config.Config
	results []Result
}

// A check examines one part of the installation, and adds its results to the checker.
type check func(*checker, context.Context)

// serviceChecks has one check for each service, in the order in which their results are printed.
var serviceChecks = []check{
	(*checker).buckets,
	(*checker).subscription,
	(*checker).streams,
	(*checker).slack,
	(*checker).jira,
	(*checker).bugzilla,
	(*checker).github,
}

// Run returns the results of all checks, always in the same order.
func Run(ctx context.Context, setup Installation) []Result {
	base := &checker{Installation: setup}
	base.configuration()
	library := base.signatures()
	base.authorities()
	checks := []check{func(c *checker, ctx context.Context) { c.database(ctx, library) }}
	if base.cfg != nil {
		checks = append(checks, serviceChecks...)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	results := make([][]Result, len(checks))
	var wg sync.WaitGroup
	for i, run := range checks {
		wg.Go(func() {
			c := &checker{Installation: setup, cfg: base.cfg}
			run(c, ctx)
			results[i] = c.results
		})
	}
	wg.Wait()
	return append(base.results, slices.Concat(results...)...)
}

// Write prints results, a check a line, and returns how many failed.
func Write(w io.Writer, results []Result) (failures int) {
	for _, r := range results {
		fmt.Fprintf(w, "%-4s  %s: %s\n", r.Status, render.Clean(r.Subject), render.Clean(redact.String(r.Detail)))
		if r.Fix != "" {
			fmt.Fprintf(w, "      Fix: %s\n", r.Fix)
		}
		if r.Status == Failed {
			failures++
		}
	}
	return failures
}

func (c *checker) pass(subject, detail string) {
	c.results = append(c.results, Result{OK, subject, detail, ""})
}

func (c *checker) skip(subject, why string) {
	c.results = append(c.results, Result{Skipped, subject, why, ""})
}

func (c *checker) warn(subject, problem, fix string) {
	c.results = append(c.results, Result{Warning, subject, problem, fix})
}

func (c *checker) fail(subject, problem, fix string) {
	c.results = append(c.results, Result{Failed, subject, problem, fix})
}

// failEach reports each line of a joined error by itself, and the fix after the last.
func (c *checker) failEach(subject string, err error, fix string) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		c.fail(subject, line, "")
	}
	c.results[len(c.results)-1].Fix = fix
}

// online reports whether subject may be checked over the network.
func (c *checker) online(subject string) bool {
	if c.Offline {
		c.skip(subject, "not contacted, because of --offline")
	}
	return !c.Offline
}

// secret returns a secret, which may be unset. If it is unreadable or malformed, secret reports that and returns false.
func (c *checker) secret(name string) (value string, ok bool) {
	value, err := config.Secret(name)
	if err != nil {
		c.fail(name, err.Error(), "Point "+name+"_FILE at a file that Lookout's user can read.")
		return value, false
	}
	if strings.ContainsAny(value, " \t\r\n\"'") && !strings.HasSuffix(name, "_SECRET") {
		c.fail(name, "it holds a space, a line break or a quotation mark",
			"Set it to the bare value, without quotes or a word such as Bearer.")
		return "", false
	}
	return value, true
}

const networkFix = "Check the address, and HTTPS_PROXY and LOOKOUT_CA_FILE if your network needs them."
