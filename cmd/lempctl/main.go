// Command lempctl turns a Debian server into a LEMP host and manages its sites.
package main

import (
	"os"

	"lempctl/cmd"
)

func main() { os.Exit(cmd.Main(os.Args[1:])) }
