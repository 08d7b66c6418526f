package main

import "github.com/spf13/cobra"

func forgetCommand(*app) *cobra.Command { return &cobra.Command{Use: "forget"} }
