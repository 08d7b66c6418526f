// Package signatures holds the catalogue of known failures: its YAML format,
// the built-in files, the loader and the linter.
package signatures

import "github.com/prow-lookout/lookout/report"

// A Role says how much a match explains.
type Role string

// The roles.
const (
	Cause   Role = "cause"   // explains a failure
	Symptom Role = "symptom" // follows from something deeper
	Wrapper Role = "wrapper" // only passes on another error
	Noise   Role = "noise"   // looks bad and means nothing
)

// A Signature describes one kind of failure.
type Signature struct {
	ID       string
	Title    string
	Role     Role
	Category report.Category
	// Explains lists the ids of the signatures that follow from this one.
	Explains []string
	// Bugs lists the ids of the bugs that are known to give this failure.
	Bugs []string
}

// A Catalogue is an immutable set of signatures, safe for concurrent use.
type Catalogue struct{ all []*Signature }

// Load returns the built-in catalogue with the files and folders in paths laid over it.
func Load(paths ...string) (*Catalogue, error) { return &Catalogue{}, nil }

// Version changes whenever the catalogue does.
func (c *Catalogue) Version() string { return "" }

// All returns the signatures, ordered by id.
func (c *Catalogue) All() []*Signature { return c.all }

// Get returns the signature with the given id, or nil.
func (c *Catalogue) Get(id string) *Signature { return nil }

// A Library is a catalogue that follows a folder.
type Library struct{ current *Catalogue }

// Open loads the built-in catalogue and, unless it is "", the folder dir.
func Open(dir string) (*Library, error) { return &Library{&Catalogue{}}, nil }

// Catalogue returns the last good catalogue.
func (l *Library) Catalogue() *Catalogue { return l.current }

// Reload reads the folder again if it changed. On an error the last good
// catalogue stays, and the error is returned once for each change.
func (l *Library) Reload() (changed bool, err error) { return false, nil }
