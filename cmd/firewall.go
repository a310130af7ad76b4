package cmd

func firewallCommands() []command { return nil }
