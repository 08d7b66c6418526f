package scan

import (
	"bytes"
	"math/bits"
)

// A needle is one literal, prepared to be looked for. bytes.Index is several
// times slower when the literal opens with a common letter, and knows no case.
type needle struct {
	literal
	vector bool
	teeth  teeth
	offset int // of the teeth within the literal
}

func newNeedle(l literal, vector bool) needle {
	n := needle{literal: l, vector: vector && len(l.text) >= numTeeth, teeth: teethFor(len(l.text))}
	if n.vector {
		n.offset = n.teeth.allow(l, 0)
	}
	return n
}

// index returns where the needle first occurs in text, or -1.
func (n *needle) index(text []byte) int {
	starts := len(text) - len(n.text) + 1 // how many there could be
	switch {
	case n.vector && starts >= lane:
		return n.indexByLanes(text, starts)
	case !n.fold:
		return bytes.Index(text, []byte(n.text))
	}
	for i := range starts {
		if lower(text[i]) == n.text[0] && n.opens(text[i:]) {
			return i
		}
	}
	return -1
}

func (n *needle) indexByLanes(text []byte, starts int) int {
	for at := 0; at < starts; at += lane {
		at = min(at, starts-lane) // the last lane overlaps the one before
		skipped, passed := combLanes(&n.teeth, &text[at+n.offset], (starts-at)/lane)
		for at += skipped * lane; passed != 0; passed &= passed - 1 {
			if i := at + bits.TrailingZeros32(passed); n.opens(text[i:]) {
				return i
			}
		}
	}
	return -1
}
