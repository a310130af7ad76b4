package vhost

// Backup says where and when the sites are saved.
type Backup struct{}

var backupSettings []Setting[Server]

func (s Server) checkBackup() error { return nil }

func (r *renderer) backup() {}
