package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("hookonce_"+name, help, labels, nil)
}

var (
	storeUp  = describe("store_up", "Whether the store could be read.")
	waiting  = describe("backlog_runs", "Runs that wait at a step, and are neither delayed nor held.", "flow", "step")
	delayed  = describe("delayed_runs", "Waiting runs whose delay or snooze has not ended.", "flow", "step")
	held     = describe("held_runs", "Waiting runs that an earlier run of their group is ahead of.", "flow", "step")
	running  = describe("running_runs", "Runs that are being worked on at a step.", "flow", "step")
	dead     = describe("dead_runs", "Runs that died at a step.", "flow", "step")
	oldest   = describe("oldest_wait_seconds", "How long the oldest unfinished run has been at a step.", "flow", "step")
	paused   = describe("step_paused", "Whether a step is paused.", "flow", "step")
	down     = describe("step_down", "Whether a step fails for every run, and only probes.", "flow", "step")
	noWorker = describe("step_no_worker", "Whether a pulled step has runs to be worked, and no worker.", "flow", "step")
	asked    = describe("worker_last_asked_timestamp_seconds",
		"When a worker last asked for a pulled step's work; 0 if none has.", "flow", "step")
	reconciled = describe("reconcile_last_complete_timestamp_seconds",
		"When the reconciler last made a complete pass.", "source")
)

// A backlog reads gauges from the store, so they are the same on every node.
type backlog struct{ read func() (api.Backlog, error) }

func newBacklog(o api.Operations) backlog { return backlog{read: ops.Cached(time.Second, o.Backlog)} }

func (backlog) Describe(to chan<- *prometheus.Desc) {
	all := []*prometheus.Desc{
		storeUp, waiting, delayed, held, running, dead, oldest, paused, down, noWorker, asked, reconciled,
	}
	for _, d := range all {
		to <- d
	}
}

func (c backlog) Collect(to chan<- prometheus.Metric) {
	gauge := func(d *prometheus.Desc, value float64, labels ...string) {
		to <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
	}
	b, err := c.read()
	gauge(storeUp, oneIf(err == nil))
	if err != nil {
		return
	}
	for _, s := range b.Steps {
		gauge(waiting, float64(s.Waiting-s.Delayed-s.Held), s.Flow, s.Step)
		gauge(delayed, float64(s.Delayed), s.Flow, s.Step)
		gauge(held, float64(s.Held), s.Flow, s.Step)
		gauge(running, float64(s.Running), s.Flow, s.Step)
		gauge(dead, float64(s.Dead), s.Flow, s.Step)
		gauge(oldest, s.OldestWait().Seconds(), s.Flow, s.Step)
		gauge(paused, oneIf(s.Paused), s.Flow, s.Step)
		gauge(down, oneIf(s.Down), s.Flow, s.Step)
		if s.Pulled {
			gauge(noWorker, oneIf(s.NoWorker), s.Flow, s.Step)
			gauge(asked, float64(max(s.WorkerAskedAt.Unix(), 0)), s.Flow, s.Step)
		}
	}
	for _, r := range b.Reconcile {
		if !r.CompleteAt.IsZero() {
			gauge(reconciled, float64(r.CompleteAt.Unix()), r.Source)
		}
	}
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
