package cmd

func backupCommands() []command { return nil }
