package vhost

// Firewall says who may reach the server.
type Firewall struct{}

var firewallSettings []Setting[Server]

func (s Server) checkFirewall() error { return nil }

func (r *renderer) firewall() {}
