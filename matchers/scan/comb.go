package scan

import "math/bits"

const (
	numTeeth  = 4  // bytes of each trigger that a comb compares
	buckets   = 8  // one for each bit of a byte
	combHolds = 16 // triggers; with more, those of a bucket blur into false hits
	lane      = 32 // bytes in a vector
)

// A comb finds a few short triggers with vector instructions. A sieve would
// have to sample nearly every position for them.
//
// The method is Hyperscan's Teddy: each half of each byte is looked up in a
// table that gives the buckets with a trigger that has that half at that place.
type comb struct {
	teeth
	pieces [buckets][]piece
}

// teeth compare a few bytes of a text with those of some literals. The assembly knows their layout.
type teeth struct {
	// halves holds the buckets that allow each value of the low and the high half of each byte.
	halves [numTeeth][2][16]uint8
	// gap is the distance between the bytes. Those far apart tell more than neighbours do.
	gap int
}

// teethFor returns teeth that suit literals of at least n bytes, and allow nothing yet.
func teethFor(n int) teeth { return teeth{gap: max(1, min((n-1)/(numTeeth-1), 4))} }

// reach is the distance from the first tooth to the last.
func (t *teeth) reach() int { return (numTeeth - 1) * t.gap }

// allow lets the rarest piece of l pass in a bucket, and returns the offset of that piece.
func (t *teeth) allow(l literal, bucket int) (offset int) {
	for at, rarest := 0, 0; at+t.reach() < len(l.text); at++ {
		r := 0
		for i := range numTeeth {
			r += rarity(l.text[at+i*t.gap:][:1])
		}
		if r > rarest {
			offset, rarest = at, r
		}
	}
	for i := range numTeeth {
		set := func(b byte) {
			t.halves[i][0][b&15] |= 1 << bucket
			t.halves[i][1][b>>4] |= 1 << bucket
		}
		if offset+i*t.gap >= len(l.text) {
			for half := range byte(16) {
				set(half<<4 | half)
			}
			continue
		}
		b := l.text[offset+i*t.gap]
		set(b)
		if l.fold && 'a' <= b && b <= 'z' {
			set(b - 'a' + 'A')
		}
	}
	return offset
}

// newComb returns the comb for the triggers with the given indexes, of which the first is the shortest.
func newComb(triggers []trigger, indexes []int) *comb {
	c := &comb{teeth: teethFor(len(triggers[indexes[0]].text))}
	for n, i := range indexes {
		bucket := n % buckets
		c.pieces[bucket] = append(c.pieces[bucket], piece{offset: int32(c.allow(triggers[i].literal, bucket)), trigger: int32(i)})
	}
	return c
}

func (c *comb) sift(hits []hit, block []byte, from int, triggers []trigger) []hit {
	at, end := from, min(from+window, len(block))
	for whole := min(end-at, len(block)-at-c.reach()) / lane; whole > 0; {
		skipped, passed := combLanes(&c.teeth, &block[at], whole)
		for at += skipped * lane; passed != 0; passed &= passed - 1 {
			hits = c.confirm(hits, block, at+bits.TrailingZeros32(passed), triggers)
		}
		at, whole = at+lane, whole-skipped-1
	}
	for ; at < end; at++ {
		hits = c.confirm(hits, block, at, triggers)
	}
	return hits
}

func (c *comb) confirm(hits []hit, block []byte, at int, triggers []trigger) []hit {
	possible := ^uint8(0)
	for i := 0; i < numTeeth && at+i*c.gap < len(block); i++ {
		b := block[at+i*c.gap]
		possible &= c.halves[i][0][b&15] & c.halves[i][1][b>>4]
	}
	for ; possible != 0; possible &= possible - 1 {
		for _, p := range c.pieces[bits.TrailingZeros8(possible)] {
			if start := at - int(p.offset); start >= 0 && triggers[p.trigger].opens(block[start:]) {
				hits = append(hits, hit{at, p.trigger})
			}
		}
	}
	return hits
}
