// Package fault holds the built binary to its promises while things break.
//
// Each test is a trial: senders race duplicates at some nodes, the nodes' steps
// post to a target, and a fault comes and goes. When the work has ended, package
// history compares what the senders, the store and the target have to say.
//
//	go test ./test/fault                       # a few rounds of each fault
//	go test ./test/fault -v -long -timeout 1h  # every trial, many rounds, and the counts
//	go test ./test/fault -binary /path/to/it   # on another build, to see a test fail
package fault

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

var (
	seed  = flag.Uint64("seed", 1, "the seed of the load and of the moments of faults")
	long  = flag.Bool("long", false, "run the costliest trials too, many more rounds of each fault, and real leases and heartbeats")
	other = flag.String("binary", "", "test the Hookonce at this absolute `path`, and build none")
)

func TestMain(m *testing.M) {
	if settings := os.Getenv(applicationVariable); settings != "" {
		runApplication(settings)
	}
	flag.Parse()
	testbed.RunAtOnce(trialsAtOnce())
	if testing.Short() {
		fmt.Println("skipped: the fault suite waits for leases to lapse, which is too slow for -short")
		return
	}
	if *other != "" {
		rig.Use(*other)
	}
	defer testbed.StopShared()
	m.Run()
}

// trialsAtOnce returns how many trials run side by side. They spend most of their time waiting for leases.
// A long trial, or a node with the race detector, needs many times the CPU, and a crowd would miss its deadlines.
func trialsAtOnce() int {
	if *long || rig.Race {
		return 6
	}
	return 16
}

// rounds returns how often a fault comes in the short suite or the long one.
func rounds(few, many int) int {
	if *long {
		return many
	}
	return few
}

// skipUnlessLong skips one of the costliest trials, unless this is the long suite or CI's run without the race detector.
func skipUnlessLong(t *testing.T, reason string) {
	t.Helper()
	if inCI := os.Getenv("CI") == "true" && !rig.Race; !*long && !inCI {
		t.Skip("it needs -long: " + reason)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
