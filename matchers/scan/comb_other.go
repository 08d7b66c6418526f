//go:build !amd64 || purego

package scan

func canComb() bool { return false }

func combLanes(*teeth, *byte, int) (index int, passed uint32) {
	panic("scan: a comb was built on a processor that cannot run one")
}

func rakeLanes(*tines, *byte, int) (index int, passed uint32) {
	panic("scan: a rake was built on a processor that cannot run one")
}

func probeLanes(*probe, *byte, int) (index int, passed uint32) {
	panic("scan: a probe was built on a processor that cannot run one")
}
