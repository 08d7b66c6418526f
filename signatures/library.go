package signatures

import (
	"sync"
	"sync/atomic"
)

// A Library is a catalogue that follows a folder. It is safe for concurrent use.
type Library struct {
	paths   []string
	current atomic.Pointer[Catalogue]

	mu    sync.Mutex
	tried string // the digest of the files at the last load, or why they could not be read
}

// Open loads the built-in catalogue and, unless it is "", the folder dir.
func Open(dir string) (*Library, error) {
	l := new(Library)
	if dir != "" {
		l.paths = []string{dir}
	}
	if _, err := l.Reload(); err != nil {
		return nil, err
	}
	return l, nil
}

// Catalogue returns the last good catalogue.
func (l *Library) Catalogue() *Catalogue { return l.current.Load() }

// Reload reads the folder again if it changed. On an error the last good
// catalogue stays, and the error is returned once for each change.
func (l *Library) Reload() (changed bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	sources, err := readSources(l.paths)
	state := digest(sources)
	if err != nil {
		state = err.Error()
	}
	if state == l.tried {
		return false, nil
	}
	l.tried = state
	if err != nil {
		return false, err
	}
	c, err := build(sources)
	if err != nil {
		return false, err
	}
	l.current.Store(c)
	return true, nil
}
