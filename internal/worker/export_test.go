package worker

import (
	"time"

	"github.com/hookonce/hookonce/internal/maintenance"
	"github.com/hookonce/hookonce/internal/timing"
)

var (
	LeaseTerm  = timing.LeaseTerm
	RenewEvery = timing.RenewEvery
)

const (
	PollEvery  = maintenance.DefaultPollEvery
	StopWithin = stopWithin

	MaxUnrecorded = maxUnrecorded
)

// SlowUpkeep makes w poll and announce itself only every d. Each of those is a
// real transaction, which a test that covers hours cannot afford twice a second.
func (w *Worker) SlowUpkeep(d time.Duration) {
	w.jobs.PollEvery = d
	w.jobs.HeartbeatEvery = d
}
