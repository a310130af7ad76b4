package cmd

func logsCommands() []command { return nil }
