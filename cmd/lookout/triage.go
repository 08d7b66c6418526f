package main

import "github.com/spf13/cobra"

func triageCommand(*app) *cobra.Command { return &cobra.Command{Use: "triage"} }
