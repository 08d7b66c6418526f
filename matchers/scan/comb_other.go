//go:build !amd64 || purego

package scan

func canComb() bool { return false }

func combLanes(*teeth, *byte, int) (index int, passed uint32) {
	panic("scan: a comb was built on a processor that cannot run one")
}
