// Bucket serves a folder of runs as the logs/ of a Cloud Storage bucket on
// loopback, for as long as a command runs. It lets the example be fetched as a real run is.
// It also plays the release controller and GitHub, from a payloads.yaml beside the
// folder, and gives the command a --config that points to them.
//
//	go run ./examples/bucket FOLDER COMMAND [ARG...]
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/releasetest"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bucket:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 2 {
		return errors.New("usage: bucket FOLDER COMMAND [ARG...] serves the folder while the command runs")
	}
	files, err := gcstest.ReadFolder(args[0])
	if err != nil {
		return fmt.Errorf("read %s: %w", args[0], err)
	}
	server, stop, err := gcstest.Start()
	if err != nil {
		return err
	}
	defer stop()
	server.Put(gcstest.Bucket, "logs", files)

	payloads, err := releasetest.Load(filepath.Join(args[0], "..", "payloads.yaml"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	controller, stopController := releasetest.Start(payloads...)
	defer stopController()
	settings, err := os.CreateTemp("", "lookout-*.yaml")
	if err != nil {
		return err
	}
	defer os.Remove(settings.Name())
	_, err = settings.WriteString(controller.Settings())
	if err := errors.Join(err, settings.Close()); err != nil {
		return err
	}

	cmd := exec.CommandContext(context.Background(), args[1], append(args[2:], "--config", settings.Name())...)
	cmd.Env = append(os.Environ(), "STORAGE_EMULATOR_HOST="+server.URL)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
