//go:build !purego

package scan

import "golang.org/x/sys/cpu"

func canComb() bool { return cpu.X86.HasAVX2 }

// combLanes finds the first of n lanes of text in which some position passes the
// tables, or else the last lane. It returns its index and a bit for each such
// position. It reads t.reach() bytes past the last lane.
//
//go:noescape
func combLanes(t *teeth, text *byte, n int) (index int, passed uint32)

// rakeLanes is combLanes for tines. It reads numTines-1 bytes past the last lane.
//
//go:noescape
func rakeLanes(t *tines, text *byte, n int) (index int, passed uint32)

// probeLanes is combLanes for a probe. It reads as far past the last lane as p's greatest offset.
//
//go:noescape
func probeLanes(p *probe, text *byte, n int) (index int, passed uint32)
