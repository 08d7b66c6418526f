// Week records a made-up week of upgrade jobs that ends now, so that the digest and the pages have something to show.
//
//	go run ./examples/week DATABASE
package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("week: ")
	if len(os.Args) != 2 {
		log.Fatal("usage: week DATABASE adds made-up runs to the database")
	}
	db, err := store.Open(context.Background(), os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fixture := historytest.New(program{}, db)
	fixture.Time = time.Now().UTC()
	fixture.Week()
	if err := db.Close(); err != nil {
		log.Fatal(err)
	}
}

// program stands in for the test that a fixture belongs to.
type program struct{}

func (program) Helper()                  {}
func (program) Context() context.Context { return context.Background() }
func (program) Fatal(args ...any)        { log.Fatal(args...) }
