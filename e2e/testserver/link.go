package testserver

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"strconv"
)

// Link joins two servers, and nothing else, by a cable that each has as eth0. It is down, has no address, and lasts until either halts.
func (s *Server) Link(other *Server) error {
	// What is left of a cable goes some time after its server.
	_ = other.Command("ip", "link", "delete", "eth0").Run()
	out, err := exec.Command("nsenter", "--net", "--target", strconv.Itoa(s.initPID),
		"ip", "link", "add", "eth0", "type", "veth", "peer", "name", "eth0", "netns", strconv.Itoa(other.initPID)).CombinedOutput()
	if err != nil {
		return fmt.Errorf("joining two servers: %w: %s", err, out)
	}
	return nil
}

// DialTo connects from one of the server's addresses to a host and port that it can reach.
func (s *Server) DialTo(ctx context.Context, from, to string) (conn net.Conn, err error) {
	err = s.inNetwork(func() (err error) {
		conn, err = (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}).DialContext(ctx, "tcp", to)
		return err
	})
	return conn, err
}
