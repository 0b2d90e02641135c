// Package timing holds the intervals by which nodes and workers tell that another has died.
package timing

import "time"

var (
	// LeaseTerm is how long a lease lasts unless it is renewed. A dead node or worker keeps its runs for that long.
	LeaseTerm = 20 * time.Second
	// RenewEvery is how often a node renews its leases.
	RenewEvery = LeaseTerm / 10

	// Heartbeat is how often a node announces itself.
	Heartbeat = 10 * time.Second
	// NodeTimeout is how long a node may be silent, while the store is up, before it counts as gone.
	NodeTimeout = 3 * Heartbeat
)
