package rig

import (
	"strconv"
	"time"
)

// speedupVariable is read only by a binary that was linked with [speedupFlag], and so by no release.
const (
	speedupVariable = "TEST_SPEEDUP"
	speedupFlag     = "-ldflags=-X github.com/hookonce/hookonce/internal/timing.speedupVariable=" + speedupVariable
)

// Hurry shortens the leases, heartbeats and periodic checks of the processes that the site starts from now on: to a
// quarter, or to a half under the race detector. A lease then lasts 5 s, which a node on a busy machine can still
// renew in time. It does nothing for a binary given to [Use].
func (s *Site) Hurry() {
	switch {
	case foreign:
		return
	case Race:
		s.speedup = 2
	default:
		s.speedup = 4
	}
	s.Env[speedupVariable] = strconv.Itoa(s.speedup)
}

// Scaled returns what becomes of a lease or heartbeat of length d in the site's processes.
func (s *Site) Scaled(d time.Duration) time.Duration { return d / time.Duration(s.speedup) }
