package suspect

import (
	"crypto/sha256"
	"fmt"
	"math"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/prow-lookout/lookout/internal/payload/source"
)

// A change is a pull request, read for comparison with failures.
type change struct {
	source.Pull
	title []string
	// names holds the stems of the repository's and the images' names.
	names map[string]bool
	// files is empty if the diff was not read.
	files []*file
	// mentions counts each telling stem in the paths and the changed lines, by the weight of its file.
	mentions map[string]float64
	// size counts the changed lines in the same way.
	size float64
	// isInert says that nothing that it changes is run.
	isInert bool
}

// A file is one changed file.
type file struct {
	path   string
	stems  []string
	weight float64
	lines  []line
	// functions maps the functions in which lines changed to the first such line.
	functions map[string]int
}

// A line is an added or a removed line. Lines that only moved are left out.
type line struct {
	// number counts in the new file if added is set, and otherwise in the old one.
	number int
	added  bool
	// position is where in the new file the line is, or would be.
	position int
	// declares says that the line has a string or starts a function, as a message or a test's name needs.
	declares bool
	stems    []string
}

func newChange(pull source.Pull, diff *source.Diff, interned map[string]string) *change {
	c := &change{Pull: pull, title: stems(pull.Title), names: map[string]bool{}, mentions: map[string]float64{}}
	for _, s := range stems(path.Base(pull.Repo) + " " + strings.Join(pull.Images, " ")) {
		c.names[s] = true
	}
	if diff == nil || len(diff.Files) == 0 {
		return c
	}
	c.isInert = !diff.Cut
	moved := movedLines(diff)
	for _, changed := range diff.Files {
		f := &file{path: changed.Path, stems: stems(changed.Path), weight: fileWeight(changed)}
		c.isInert = c.isInert && f.weight == inertFile
		f.readPatch(changed.Patch, moved, interned)
		c.files = append(c.files, f)
		c.count(f.stems, f.weight)
		for _, l := range f.lines {
			c.count(l.stems, f.weight)
			c.size += f.weight
		}
	}
	return c
}

// substance grows from 0 for a change of one line to 1 for one of a thousand.
func (c *change) substance() float64 {
	const unknown = 0.5
	if len(c.files) == 0 {
		return unknown
	}
	return min(math.Log10(1+c.size)/3, 1)
}

func (c *change) count(stems []string, weight float64) {
	for _, s := range stems {
		if isTelling(s) {
			c.mentions[s] += weight
		}
	}
}

var (
	generatedPath = regexp.MustCompile(
		`(?:^|[/_.])(?:generated|bindata\.go$|openapi|swagger)|\.pb\.go$|(?:^|/)go\.sum$|[.-]lock(?:\.json|\.yaml)?$`)
	inertPath = regexp.MustCompile(
		`\.(?:md|adoc|png|svg)$|^frontend/|(?:^|/)(?:OWNERS\w*|LICENSE|\.[\w.-]+)(?:/|$)|^docs?/|/testdata/.*fixture`)
	// endToEndPath matches where the tests that payload jobs run are kept.
	endToEndPath = regexp.MustCompile(`(?:^|/)(?:tests?|e2e)[/-]`)
)

// fileWeight says how far a change of the file counts as evidence.
func fileWeight(f source.File) float64 {
	isUnitTest := strings.HasSuffix(f.Path, "_test.go") || strings.Contains(f.Path, "/testdata/")
	switch {
	case inertPath.MatchString(f.Path), isUnitTest && !endToEndPath.MatchString(f.Path):
		return inertFile
	case f.IsVendored(), generatedPath.MatchString(f.Path):
		return copiedFile
	}
	return ownFile
}

// movedLines returns the lines that a diff both adds and removes.
func movedLines(diff *source.Diff) map[string]bool {
	sides := map[byte]map[string]bool{'+': {}, '-': {}}
	for _, f := range diff.Files {
		for text := range strings.Lines(f.Patch) {
			if side := sides[text[0]]; side != nil {
				side[strings.TrimSpace(text[1:])] = true
			}
		}
	}
	moved := map[string]bool{}
	for text := range sides['+'] {
		if sides['-'][text] {
			moved[text] = true
		}
	}
	return moved
}

var (
	hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)`)
	goFunction = regexp.MustCompile(`^func (?:\([^)]*\) )?(\w+)`)
)

// maxLine is the most bytes of a line that are read. Longer ones are data.
const maxLine = 400

func (f *file) readPatch(patch string, moved map[string]bool, interned map[string]string) {
	var before, after int // the next line's number in the old and the new file
	var function string
	for text := range strings.Lines(patch) {
		side, content := text[0], text[1:]
		if m := hunkHeader.FindStringSubmatch(text); m != nil {
			before, _ = strconv.Atoi(m[1])
			after, _ = strconv.Atoi(m[2])
			function = functionAt(m[3], "")
			continue
		}
		function = functionAt(content, function)
		isChanged := (side == '+' || side == '-') && !moved[strings.TrimSpace(content)]
		if isChanged && side == '+' {
			f.addLine(line{number: after, added: true, position: after}, content, function, interned)
		} else if isChanged {
			f.addLine(line{number: before, position: after}, content, function, interned)
		}
		if side != '+' && side != '\\' {
			before++
		}
		if side != '-' && side != '\\' {
			after++
		}
	}
}

// functionAt returns the function that a line starts, or else the current one.
func functionAt(text, current string) string {
	if m := goFunction.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return current
}

func (f *file) addLine(l line, text, function string, interned map[string]string) {
	text = strings.TrimSpace(text[:min(len(text), maxLine)])
	if text == "" || strings.HasPrefix(text, "//") || strings.HasPrefix(text, "# ") {
		return
	}
	l.declares = strings.ContainsAny(text, "\"`'") || strings.HasPrefix(text, "func ")
	for w := range words(text) {
		if _, ok := interned[w.stem]; !ok {
			interned[w.stem] = w.stem
		}
		l.stems = append(l.stems, interned[w.stem])
	}
	if _, known := f.functions[function]; function != "" && !known {
		if f.functions == nil {
			f.functions = map[string]int{}
		}
		f.functions[function] = len(f.lines)
	}
	f.lines = append(f.lines, l)
}

// A place is a changed file, or one of its lines.
type place struct {
	file *file
	line *line
}

func (p place) String() string {
	if p.line == nil {
		return p.file.path
	}
	return fmt.Sprintf("%s:%d", p.file.path, p.line.number)
}

// link returns the address of the place in a pull request's diff on GitHub.
func (p place) link(pull string) string {
	anchor := fmt.Sprintf("%s/files#diff-%x", pull, sha256.Sum256([]byte(p.file.path)))
	switch {
	case p.line == nil:
		return anchor
	case p.line.added:
		return fmt.Sprintf("%sR%d", anchor, p.line.number)
	}
	return fmt.Sprintf("%sL%d", anchor, p.line.number)
}
