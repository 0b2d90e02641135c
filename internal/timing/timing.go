// Package timing holds the intervals by which nodes and workers tell that another has died.
package timing

import (
	"os"
	"strconv"
	"time"
)

var (
	// LeaseTerm is how long a lease lasts unless it is renewed. A dead node or worker keeps its runs for that long.
	LeaseTerm = Scaled(20 * time.Second)
	// RenewEvery is how often a node renews its leases.
	RenewEvery = LeaseTerm / 10

	// Heartbeat is how often a node announces itself.
	Heartbeat = Scaled(10 * time.Second)
	// NodeTimeout is how long a node may be silent, while the store is up, before it counts as gone.
	NodeTimeout = 3 * Heartbeat
)

// speedupVariable names an environment variable that holds a number to divide the intervals by.
// It is empty in a release, which so has no such setting. The tests set it with the linker's flag -X.
var speedupVariable string

// Scaled returns d, or a fraction of it in a binary that a test has told to hurry.
// It is for the intervals above, and for other periods that a test would otherwise wait out.
func Scaled(d time.Duration) time.Duration {
	speedup, err := strconv.Atoi(os.Getenv(speedupVariable))
	if err != nil {
		return d
	}
	return d / time.Duration(speedup)
}
