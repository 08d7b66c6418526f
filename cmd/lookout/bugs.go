package main

import "github.com/spf13/cobra"

func bugsCommand(*app) *cobra.Command { return &cobra.Command{Use: "bugs"} }
