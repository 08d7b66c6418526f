package matchers

import (
	"bufio"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/internal/redact"
	"github.com/prow-lookout/lookout/matchers/internal/account"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/snapshot"
	"github.com/prow-lookout/lookout/matchers/internal/descend"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/paste"
)

// maxPaste is the size above which a text was written by a program, not pasted by a person.
const maxPaste = 1 << 20

// collect reads a file that is not known by its path to be a cluster's. It returns nil if there is nothing to keep.
func (f *Facts) collect(name string, r io.Reader) (*file, error) {
	text, err := asText(r)
	if err != nil {
		return nil, err
	}
	head, _ := text.Peek(sniffBytes) // a short file is all head; an error comes back with the next read
	switch {
	case len(head) == 0:
		_, err := text.WriteTo(io.Discard)
		return nil, err
	case isJUnit(name, head) && account.IsStepResults(name):
		return f.readStepResults(name, text)
	case isJUnit(name, head):
		return f.readJUnit(name, text)
	case extensionOf(name) == ".html":
		return nil, nil // a viewer for what other files hold
	case f.run != nil:
		return f.readLog(name, text)
	}
	return f.readLoose(name, text, snapshot.LooksLikeObjects(head))
}

func extensionOf(name string) string {
	return path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
}

func (f *Facts) namer(name string) descend.Namer {
	return descend.Namer{Catalogue: f.catalogue, Scope: f.scope(name)}
}

func (f *Facts) readLog(name string, r io.Reader) (*file, error) {
	log, err := f.namer(name).ReadLog(r, f.limits.LineBytes)
	return &file{path: name, logs: []*descend.Log{log}, dropped: log.Dropped}, err
}

// readLoose reads a text that is no part of a run: a cluster's objects, a paste or a log.
func (f *Facts) readLoose(name string, r *bufio.Reader, looksLikeObjects bool) (*file, error) {
	start, err := io.ReadAll(io.LimitReader(r, maxPaste+1))
	text := string(start)
	whole := io.MultiReader(strings.NewReader(text), r)
	isData := looksLikeObjects || slices.Contains([]string{".json", ".yaml", ".yml"}, extensionOf(name))
	switch {
	case len(text) > maxPaste && isData:
		_, err := f.cluster.AddObjects(name, whole)
		return nil, err
	case len(text) > maxPaste:
		return f.readLog(name, whole)
	}

	var objects snapshot.Found
	if looksLikeObjects {
		var broken error
		if objects, broken = f.cluster.AddObjects(name, strings.NewReader(text)); broken != nil {
			objects = snapshot.Found{} // its text is still read as a paste
		} else if objects.Checked > 0 {
			return nil, err
		}
	}
	if err == nil {
		err = malformed(extensionOf(name), start)
	}
	isReport := paste.IsReport(text)
	if !isReport && !isPaste(text) && !looksLikeObjects {
		kept, _ := f.readLog(name, strings.NewReader(text)) // a string is read without error
		kept.links = linksIn(text)
		return kept, err
	}
	// It is redacted before it is cut into lines, over which a credential may be wrapped.
	log, pasted := readPaste(f.namer(name), redact.String(text), isReport)
	// Objects of other kinds, and tables in the middle of a log, are not the state of the cluster.
	if objects.Objects == 0 && log.Sections()[len(log.Sections())-1].IsPicked() {
		f.cluster.AddPaste(name, pasted.Lines)
	}
	kept := &file{path: name, logs: []*descend.Log{log}, isRequest: pasted.IsRequest}
	if len(pasted.Lines) > 0 {
		kept.links = linksIn(finding.Join(pasted.Lines).Text)
	}
	return kept, err
}

func readPaste(n descend.Namer, text string, isReport bool) (*descend.Log, paste.Text) {
	name := n.Scope.File
	pasted := paste.Read(name, text, isReport)
	n.Scope.File = "" // a paste's name says nothing of where its lines came from
	return n.ReadPaste(name, pasted, func() []finding.Passage { return paste.Guesses(name, text) }), pasted
}

var link = regexp.MustCompile(`(?:https?|gs)://[^\s<>"|\]}]+`)

// maxLinks bounds the links of one text.
const maxLinks = 200

func linksIn(text string) []string { return link.FindAllString(text, maxLinks) }

// readStepResults reads ci-operator's own JUnit file, whose failures hold the last lines of each step's log.
func (f *Facts) readStepResults(name string, r io.Reader) (*file, error) {
	kept := &file{path: name}
	err := account.ReadStepResults(name, r, f.limits.XMLDepth, func(result account.StepResult) {
		if len(kept.logs) == maxFiles {
			kept.dropped++
			return
		}
		n := f.namer(name)
		n.Scope.Step = result.Source.Step
		log := n.ReadLines(result.Source, result.Lines)
		result.Complete(log.Log)
		kept.logs = append(kept.logs, log)
	})
	return kept, err
}
