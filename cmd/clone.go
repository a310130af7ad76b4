package cmd

func cloneCommands() []command { return nil }
