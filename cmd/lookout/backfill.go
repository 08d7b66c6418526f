package main

import "github.com/spf13/cobra"

func backfillCommand(*app) *cobra.Command { return &cobra.Command{Use: "backfill"} }
