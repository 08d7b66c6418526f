package scan

import (
	"encoding/binary"
	"math/bits"
)

const (
	word = 8 // bytes in one load
	// caseBits, when set in a word, make its letters lower case. They also merge
	// some other bytes, which only costs a comparison.
	caseBits  = 0x2020202020202020
	tableBits = 16
)

// A gauge says how a sieve samples the text: it hashes width bytes at every
// stride-th position. A literal of width+stride-1 bytes cannot slip through,
// provided that a piece of it is registered for each of its stride alignments.
type gauge struct{ width, stride int }

// gaugeFor returns the coarsest, and so fastest, gauge that catches a literal of n bytes.
func gaugeFor(n int) gauge {
	switch {
	case n >= 15:
		return gauge{8, 8}
	case n >= 7:
		return gauge{4, 4}
	case n >= 4:
		return gauge{3, 2}
	default:
		return gauge{min(n, 2), 1}
	}
}

// A sieve finds the triggers of one gauge, at a cost that hardly depends on their number.
type sieve struct {
	gauge
	mask   uint64
	table  [1 << tableBits]uint8 // 1 where some piece hashes
	heads  []int32               // by the top bits of the hash: 1 + the index of the first piece
	shift  int
	pieces []piece
}

// A piece is width bytes of a trigger.
type piece struct {
	key     uint64
	offset  int32 // within the trigger
	trigger int32
	next    int32 // 1 + the index of the next piece with the same head
}

// A hit is a position within an occurrence of a trigger.
type hit struct {
	at      int
	trigger int32
}

func newSieve(g gauge) *sieve {
	return &sieve{gauge: g, mask: ^uint64(0) >> (8 * (word - g.width))}
}

func hash(key uint64) uint64 { return key * 0x9E3779B97F4A7C15 }

// load returns the word at text[at:], padded if the text ends first.
func load[T string | []byte](text T, at int) uint64 {
	var padded [word]byte
	copy(padded[:], text[at:])
	return binary.LittleEndian.Uint64(padded[:])
}

// add registers, for each alignment, the piece of text that is least likely in a log.
func (s *sieve) add(text string, trigger int) {
	for alignment := range s.stride {
		best, bestRarity := alignment, -1
		for at := alignment; at+s.width <= len(text); at += s.stride {
			if r := rarity(text[at : at+s.width]); r > bestRarity {
				best, bestRarity = at, r
			}
		}
		key := (load(text, best) | caseBits) & s.mask
		s.pieces = append(s.pieces, piece{key: key, offset: int32(best), trigger: int32(trigger)})
	}
}

// rarity is roughly the information in a piece of a log, in bits.
func rarity(text string) (sum int) {
	const letters = "46553666488554458443578868" // a to z
	for i := range len(text) {
		switch c := lower(text[i]); {
		case 'a' <= c && c <= 'z':
			sum += int(letters[c-'a'] - '0')
		case c == ' ', c == '-', '0' <= c && c <= '9':
			sum += 4
		default:
			sum += 5
		}
	}
	return sum
}

// seal builds the tables once every trigger has been added.
func (s *sieve) seal() {
	size := bits.Len(uint(len(s.pieces))) + 1
	s.heads, s.shift = make([]int32, 1<<size), 64-size
	for i := range s.pieces {
		h := hash(s.pieces[i].key)
		s.table[h>>(64-tableBits)] = 1
		s.pieces[i].next, s.heads[h>>s.shift] = s.heads[h>>s.shift], int32(i+1)
	}
}

// sift appends the hits whose sampled piece starts in the window at block[from:].
func (s *sieve) sift(hits []hit, block []byte, from int, triggers []trigger, passed *[window]uint16) []hit {
	text := block[from:min(from+window+word-1, len(block))]
	n, at := s.sample(text, passed)
	for _, offset := range passed[:n] {
		hits = s.confirm(hits, block, from+int(offset), binary.LittleEndian.Uint64(text[offset:]), triggers)
	}
	for ; at < min(window, len(text)); at += s.stride { // too near the end for a whole load
		hits = s.confirm(hits, block, from+at, load(text, at), triggers)
	}
	return hits
}

// sample is the hot loop. It lists the positions that pass the table without
// branching on them, since a mispredicted branch costs as much as ten samples.
// It returns their number and the first position that it did not look at.
func (s *sieve) sample(text []byte, passed *[window]uint16) (n, at int) {
	mask, stride, table := s.mask, s.stride, &s.table
	for ; at+word <= len(text); at += stride {
		key := (binary.LittleEndian.Uint64(text[at:at+word]) | caseBits) & mask
		passed[n&(window-1)] = uint16(at)
		n += int(table[hash(key)>>(64-tableBits)])
	}
	return n, at
}

func (s *sieve) confirm(hits []hit, block []byte, at int, loaded uint64, triggers []trigger) []hit {
	key := (loaded | caseBits) & s.mask
	for i := s.heads[hash(key)>>s.shift]; i != 0; {
		p := &s.pieces[i-1]
		if start := at - int(p.offset); p.key == key && start >= 0 && triggers[p.trigger].opens(block[start:]) {
			hits = append(hits, hit{at, p.trigger})
		}
		i = p.next
	}
	return hits
}
