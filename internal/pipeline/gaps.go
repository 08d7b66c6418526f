package pipeline

import (
	"errors"
	"slices"
	"sync"

	"github.com/prow-lookout/lookout/report"
)

// HasTransientGap reports whether triaging r's input again may read more of it.
func HasTransientGap(r *report.Report) bool {
	return slices.ContainsFunc(r.Unread, func(u report.Unread) bool { return u.Transient })
}

func transient(err error) bool { return Temporary(err) || errors.Is(err, ErrUnfinished) }

// gaps are the names of what a passing fault kept from being read.
type gaps struct {
	mu    sync.Mutex
	names []string
}

func (g *gaps) add(what string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.names = append(g.names, what)
}

func (g *gaps) note(what string, err error) {
	if transient(err) {
		g.add(what)
	}
}

// mark sets Transient in a report's list, whose last entry stands for those that it does not name.
func (g *gaps) mark(unread []report.Unread) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, name := range g.names {
		if i := slices.IndexFunc(unread, func(u report.Unread) bool { return u.What == name }); i >= 0 {
			unread[i].Transient = true
		} else if len(unread) > 0 {
			unread[len(unread)-1].Transient = true
		}
	}
}
