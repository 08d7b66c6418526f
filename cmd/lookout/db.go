package main

import "github.com/spf13/cobra"

func dbCommand(*app) *cobra.Command { return &cobra.Command{Use: "db"} }
