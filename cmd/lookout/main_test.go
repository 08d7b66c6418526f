package main

import (
	"errors"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/releasetest"
)

var update = flag.Bool("update", false, "rewrite the expected output in scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"lookout": main})
}

// TestScript runs every script in testdata/script.
func TestScript(t *testing.T) { runScripts(t, "testdata/script", nil) }

// TestBucketScripts runs the scripts that fetch the example from a bucket, as a real run is fetched.
// Their controller.yaml points to a release controller that has the example's payloads.
func TestBucketScripts(t *testing.T) {
	gcs := gcstest.New(t)
	gcs.Put(gcstest.Bucket, "logs", gcstest.Load(t, "../../examples/logs"))
	payloads, err := releasetest.Load("../../examples/payloads.yaml")
	if err != nil {
		t.Fatal(err)
	}
	controller := releasetest.New(t, payloads...)
	runScripts(t, "testdata/bucket", func(env *testscript.Env) error {
		env.Setenv("STORAGE_EMULATOR_HOST", gcs.URL)
		return os.WriteFile(filepath.Join(env.WorkDir, "controller.yaml"), []byte(controller.Settings()), 0o600)
	})
}

// runScripts runs the scripts in dir. Each has a database of its own, $EXAMPLES
// and $SHARED, and reaches nothing beyond this machine: storage and the proxy
// for every other host are a local server that refuses. setup may start doubles.
func runScripts(t *testing.T, dir string, setup func(*testscript.Env) error) {
	refuser := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "tests reach no service", http.StatusForbidden)
	}))
	t.Cleanup(refuser.Close)
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:           dir,
		UpdateScripts: *update,
		Cmds:          map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			env.Setenv("XDG_DATA_HOME", filepath.Join(env.WorkDir, ".data"))
			env.Setenv("EXAMPLES", filepath.Join(root, "examples"))
			env.Setenv("SHARED", filepath.Join(root, "..", "shared"))
			env.Setenv("GORACE", os.Getenv("GORACE")+" atexit_sleep_ms=0")
			for _, name := range []string{"STORAGE_EMULATOR_HOST", "HTTPS_PROXY", "HTTP_PROXY"} {
				env.Setenv(name, refuser.URL)
			}
			if setup == nil {
				return nil
			}
			return setup(env)
		},
	})
}

// exits is "exits STATUS PROGRAM ARG…": exec, with the exit status that is expected.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS PROGRAM ARG...")
	}
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}
