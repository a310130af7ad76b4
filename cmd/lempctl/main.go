// Command lempctl turns a Debian server into a LEMP host and manages its sites.
package main

import (
	"os"
	"runtime/debug"

	"lempctl/cmd"
)

func main() {
	debug.SetGCPercent(50) // the state of 1,000 sites would otherwise take 150 MB
	os.Exit(cmd.Main(os.Args[1:]))
}
