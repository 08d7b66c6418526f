package tracker

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/report"
)

var numericStamp = regexp.MustCompile(`[,;"\t](\d\d?[-/]\d\d?[-/]\d{2,4})(?: \d\d?:\d\d|[,;"\t\n])`)

// csvHeader returns the names of the columns, as columnName spells them, and
// their separator.
func csvHeader(start []byte) (names []string, separator byte) {
	const maxTitleLines = 20 // that a spreadsheet may have above the header
	lines := bytes.SplitN(start, []byte("\n"), maxTitleLines+1)
	for _, line := range lines[:min(len(lines), maxTitleLines)] {
		for _, s := range []byte(",;\t|") {
			row := csvRow{separator: s}
			if row.feed(string(line)) != nil {
				continue
			}
			for i, name := range row.cells {
				row.cells[i] = columnName(name)
			}
			if slices.Contains(row.cells, "summary") && (slices.Contains(row.cells, "issue key") || slices.Contains(row.cells, "issue id")) {
				return row.cells, s
			}
		}
	}
	return nil, 0
}

// columnName evens out how Cloud and Data Center name a column.
func columnName(header string) string {
	name := strings.ToLower(strings.Join(strings.Fields(header), " "))
	if inner, ok := strings.CutPrefix(name, "custom field ("); ok {
		name = strings.TrimSuffix(inner, ")")
	}
	switch name {
	case "key":
		return "issue key"
	case "status":
		return name
	}
	return strings.TrimSuffix(strings.TrimSuffix(name, "s"), "/")
}

func isCSV(start []byte) bool {
	names, _ := csvHeader(start)
	return names != nil
}

// A csvRow is a row that is read a line at a time. encoding/csv cannot go back
// after a stray quote, which would cost the rows that follow it.
type csvRow struct {
	separator byte
	cells     []string
	open      bool // a quoted cell goes on in the next line
	cell      strings.Builder
}

func (r *csvRow) feed(line string) error {
	for {
		if !r.open && !strings.HasPrefix(line, `"`) {
			cell, rest, more := strings.Cut(line, string(r.separator))
			if r.cells, line = append(r.cells, cell), rest; !more {
				return nil
			}
			continue
		}
		if !r.open {
			r.open, line = true, line[1:]
		}
		text, rest, closed := strings.Cut(line, `"`)
		r.cell.WriteString(text)
		switch {
		case !closed && r.cell.Len() > maxRow:
			return errors.New("a quote is never closed")
		case !closed:
			r.cell.WriteByte('\n')
			return nil
		case strings.HasPrefix(rest, `"`):
			r.cell.WriteByte('"')
			line = rest[1:]
			continue
		}
		r.cells, r.open = append(r.cells, r.cell.String()), false
		r.cell.Reset()
		if rest = strings.TrimLeft(rest, " "); rest == "" {
			return nil
		}
		if rest[0] != r.separator {
			return errors.New("a quote is out of place")
		}
		line = rest[1:]
	}
}

// csvLines reads lines, and can take some back.
type csvLines struct {
	r       *bufio.Reader
	back    []string
	number  int    // of the last line given
	skipped string // the first line of the last malformed row
}

// row returns the cells of the next row. If the row is malformed, it returns a
// *RowError and goes on from the row's second line.
func (l *csvLines) row(separator byte, width int) ([]string, error) {
	row, first := csvRow{separator: separator}, l.number+1
	var lines []string
	var fault error
	for fault == nil && (lines == nil || row.open) {
		if len(l.back) == 0 {
			line, err := readLine(l.r)
			if errors.Is(err, io.EOF) && row.open {
				fault = errors.New("a quote is never closed")
				break
			} else if err != nil {
				return nil, err
			}
			l.back = []string{line}
		}
		lines, l.back, l.number = append(lines, l.back[0]), l.back[1:], l.number+1
		fault = row.feed(lines[len(lines)-1])
	}
	blank := func(cells []string) bool { return strings.TrimSpace(strings.Join(cells, "")) == "" }
	switch {
	case fault != nil:
	case blank(row.cells):
		return nil, nil
	case len(row.cells) < width || !blank(row.cells[width:]):
		fault = fmt.Errorf("%d cells under %d columns", len(row.cells), width)
	default:
		return row.cells[:width], nil
	}
	l.skipped, l.back, l.number = lines[0], append(lines[1:], l.back...), first
	return nil, &RowError{first, fault}
}

// hasKey tells the first line of a row from a line within a cell.
var hasKey = regexp.MustCompile(`(?:^|[,;\t|])"?[A-Z][A-Z0-9_]+-\d+"?[,;\t|]`)

func readCSV(r *bufio.Reader, start []byte, out emit) error {
	header, separator := csvHeader(start)
	order, proven := monthFirst, true
	for _, m := range numericStamp.FindAllSubmatch(start, -1) {
		if order, proven = orderOf(string(m[1])); proven {
			break
		}
	}
	if !proven {
		if err := out(1, nil, ErrDateOrder); err != nil {
			return err
		}
	}
	lines := &csvLines{r: r}
	// After a malformed row, the rest of its lines are not worth an error each.
	for lost, begun := false, false; ; {
		line := lines.number + 1
		cells, err := lines.row(separator, len(header))
		var b *Bug
		switch bad, malformed := errors.AsType[*RowError](err); {
		case errors.Is(err, io.EOF):
			return nil
		case malformed:
			if !begun || lost && !hasKey.MatchString(lines.skipped) {
				continue
			}
			lost, err = true, bad.Err
		case err != nil:
			return fmt.Errorf("line %d: %w", line, err)
		case cells == nil:
			continue
		case slices.EqualFunc(cells, header, func(cell, name string) bool { return columnName(strings.TrimPrefix(cell, "\ufeff")) == name }):
			begun = true // joined exports repeat it
			continue
		case !begun:
			continue
		default:
			lost = false
			b, err = csvBug(header, cells, order)
		}
		if err := out(line, b, err); err != nil {
			return err
		}
	}
}

// csvBug reads by position, as a column with several values repeats its name.
func csvBug(header, cells []string, order dateOrder) (*Bug, error) {
	b := new(Bug)
	var number string
	var components, duplicates []string
	for i, cell := range cells {
		value := strings.TrimSpace(cell)
		if value == "" {
			continue
		}
		var err error
		switch header[i] {
		case "issue key":
			b.ID = value
		case "issue id":
			number = value
		case "summary":
			b.Title = value
		case "description":
			b.Body = cell
		case "status":
			b.Status = value
		case "resolution":
			b.Resolution = value
		case "created":
			b.Created, err = parseTime(value, order)
		case "resolved":
			b.Resolved, err = parseTime(value, order)
		case "component":
			components = append(components, value)
		case "label":
			b.Labels = append(b.Labels, value)
		case "affects version":
			b.Versions = append(b.Versions, value)
		case "fix version":
			b.FixVersions = append(b.FixVersions, value)
		case "target version":
			b.TargetVersion = cmp.Or(b.TargetVersion, value)
		case "security level":
			b.Restriction = report.Restriction("jira:" + value)
		case "outward issue link (duplicate)":
			duplicates = append(duplicates, value)
		case "outward issue link (cloners)":
			b.addJiraLink("Cloners", value)
		case "git pull request":
			b.addFixes(value)
		case "comment":
			b.addComment(csvComment(value, order))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", header[i], err)
		}
	}
	if !slices.Contains(header, "issue key") {
		b.ID = number
	}
	b.Component = strings.Join(components, ", ")
	for _, key := range duplicates {
		b.addJiraLink("Duplicate", key)
	}
	b.readCloneNote()
	return b, nil
}

// csvComment reads DATE;AUTHOR;BODY, or a bare body.
func csvComment(cell string, order dateOrder) Comment {
	if parts := strings.SplitN(cell, ";", 3); len(parts) == 3 {
		if created, err := parseTime(parts[0], order); err == nil {
			return Comment{Body: parts[2], Created: created}
		}
	}
	return Comment{Body: cell}
}
