package main

import "github.com/spf13/cobra"

func grepCommand(*app) *cobra.Command { return &cobra.Command{Use: "grep"} }
