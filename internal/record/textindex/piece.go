package textindex

import (
	"bytes"
	"slices"
	"strings"
)

// A piece is a folded text to look for, and what follows from it for templates and variables.
type piece struct {
	text []byte
	// forms are the ways in which it may appear in a template. All of them contain core.
	forms [][]byte
	core  []byte
	// variables are among those of every text that holds the piece, in this order and side by side.
	variables []byte
}

func newPiece(text string) piece {
	first, middle, last := cutEdges(text)
	// Without a word between its edges, the forms of a piece would be in too many templates.
	if !strings.ContainsFunc(middle, func(r rune) bool { return 'a' <= r && r <= 'z' }) {
		first, middle, last = "", text, ""
	}
	core, variables := split(middle)
	if hasDigit(first) {
		variables = first + " " + variables
	}
	if hasDigit(last) {
		variables = strings.TrimSpace(variables) + " " + last
	}
	p := piece{text: []byte(text), core: []byte(core), variables: []byte(strings.TrimSpace(variables))}
	for _, start := range edgeForms(first) {
		for _, end := range edgeForms(last) {
			p.forms = append(p.forms, []byte(start+core+end))
		}
	}
	return p
}

// cutEdges returns the words with which a text starts and ends, and what is between them.
func cutEdges(text string) (first, middle, last string) {
	start, end := wordEnd(text, 0), len(text)
	for end > start && isWordByte(text[end-1]) {
		end--
	}
	return text[:start], text[start:end], text[end:]
}

// edgeForms returns what a template may have in place of a piece's first or last word. That may
// be only a part of a word, whose digit was cut off.
func edgeForms(word string) []string {
	switch {
	case word == "":
		return []string{""}
	case hasDigit(word):
		return []string{placeholder}
	}
	return []string{word, placeholder}
}

// isOneVariable reports whether the piece can be found without looking at any template.
func (p *piece) isOneVariable() bool { return string(p.core) == placeholder }

// A fit says whether the texts of a template hold a piece.
type fit byte

const (
	never fit = iota
	always
	// depends is for a template whose variables decide.
	depends
)

func (p *piece) fit(template []byte) fit {
	switch {
	case bytes.Contains(template, p.text):
		return always
	case slices.ContainsFunc(p.forms, func(form []byte) bool { return bytes.Contains(template, form) }):
		return depends
	}
	return never
}

// isIn reports whether the piece is in the text that a template and its variables make.
func (p *piece) isIn(template, variables []byte) bool {
	const usualBytes = 512 // a longer text is put together on the heap
	text := make([]byte, 0, usualBytes)
	for len(template) > 0 {
		var constant, variable []byte
		constant, template = cutAt(template, placeholder[0])
		variable, variables = cutAt(variables, ' ')
		text = append(append(text, constant...), variable...)
	}
	return bytes.Contains(text, p.text)
}
