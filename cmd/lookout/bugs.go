package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/prow-lookout/lookout/internal/bugs"
)

func bugsCommand(*app) *cobra.Command { return &cobra.Command{Use: "bugs"} }

func (a *app) index(ctx context.Context) (*bugs.Index, error) {
	cfg, err := a.config()
	if err != nil {
		return nil, err
	}
	library, err := a.signatures()
	if err != nil {
		return nil, err
	}
	db, err := a.store(ctx)
	if err != nil {
		return nil, err
	}
	return bugs.New(db, library, cfg), nil
}
