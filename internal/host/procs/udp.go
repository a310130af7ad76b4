package procs

import (
	"fmt"
	"slices"

	"github.com/prometheus/procfs"
)

// UDPHeldOutside reports whether a UDP port is bound, and by no process of the unit.
func UDPHeldOutside(port int, unit string) bool {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return false
	}
	v4, _ := proc.NetUDP()
	v6, _ := proc.NetUDP6()
	var bound []string
	for _, socket := range slices.Concat(v4, v6) {
		if int(socket.LocalPort) == port {
			bound = append(bound, fmt.Sprintf("socket:[%d]", socket.Inode))
		}
	}
	if len(bound) == 0 {
		return false
	}
	own, _ := OfUnit(unit)
	return !slices.ContainsFunc(own, func(p Process) bool {
		targets, _ := p.proc.FileDescriptorTargets()
		return slices.ContainsFunc(targets, func(target string) bool { return slices.Contains(bound, target) })
	})
}
