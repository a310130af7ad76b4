package procs

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/prometheus/procfs"
)

// Socket is a port that waits for other machines.
type Socket struct {
	Protocol string // tcp or udp
	Port     int
	UID      int // of the user who opened it
	// Holders is empty for a socket of the kernel's, such as WireGuard's.
	Holders []Process
}

// Exposed returns the sockets that listen on more than loopback, each with those of the processes that hold it.
func Exposed(among []Process) ([]Socket, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	tcp, err := proc.NetTCP() //nolint:staticcheck // see Listeners
	tcp6, _ := proc.NetTCP6() //nolint:staticcheck // see Listeners
	udp, _ := proc.NetUDP()
	udp6, _ := proc.NetUDP6()
	var sockets []Socket
	at := map[string]int{}
	for protocol, lines := range map[string]procfs.NetIPSocket{"tcp": procfs.NetIPSocket(slices.Concat(tcp, tcp6)), "udp": procfs.NetIPSocket(slices.Concat(udp, udp6))} {
		const closed = 0x07 // which a UDP socket that has no peer always is
		for _, line := range lines {
			if line.RemPort == 0 && !line.LocalAddr.IsLoopback() && (protocol == "udp" || line.St != closed) {
				at[fmt.Sprintf("socket:[%d]", line.Inode)] = len(sockets)
				sockets = append(sockets, Socket{Protocol: protocol, Port: int(line.LocalPort), UID: int(line.UID)})
			}
		}
	}
	for _, process := range among {
		targets, _ := process.proc.FileDescriptorTargets()
		for _, target := range targets {
			if i, ok := at[target]; ok {
				sockets[i].Holders = append(sockets[i].Holders, process)
			}
		}
	}
	slices.SortStableFunc(sockets, func(a, b Socket) int { return cmp.Or(a.Port-b.Port, cmp.Compare(a.Protocol, b.Protocol)) })
	return sockets, err
}
