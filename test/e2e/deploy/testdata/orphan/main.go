// Orphan is a command for a machine with no shell. It leaves two children behind,
// of which one leaves its process group as a daemon does, and ends soon after.
package main

import (
	"log"
	"os"
	"syscall"
	"time"
)

func main() {
	if len(os.Args) > 1 {
		time.Sleep(100 * time.Millisecond)
		return
	}
	for _, isDaemon := range []bool{false, true} {
		attr := &os.ProcAttr{Sys: &syscall.SysProcAttr{Setsid: isDaemon}}
		if _, err := os.StartProcess(os.Args[0], []string{os.Args[0], "child"}, attr); err != nil {
			log.Fatal(err)
		}
	}
}
