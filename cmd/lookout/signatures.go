package main

import "github.com/spf13/cobra"

func signaturesCommand(*app) *cobra.Command { return &cobra.Command{Use: "signatures"} }
