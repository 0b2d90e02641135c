// Package metrics is what Prometheus sees of a node.
//
// Every label's value comes from the configuration or a fixed list, never from a
// delivery, so the number of series is bounded and no payload gets out.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
)

// Metrics counts for one node.
type Metrics struct {
	registry *prometheus.Registry

	deliveries, attempts, passes, reconciled *prometheus.CounterVec
	acknowledgement, attemptTime             *prometheus.HistogramVec
	commit                                   prometheus.Observer
}

// New returns metrics that read the backlog from o.
func New(o api.Operations) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(newBacklog(o))
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collectors.NewGoCollector())

	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Namespace: "hookonce", Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		opts := prometheus.HistogramOpts{Namespace: "hookonce", Name: name, Help: help, Buckets: buckets}
		return with.NewHistogramVec(opts, labels)
	}
	quick := prometheus.ExponentialBuckets(0.00025, 2, 16)
	slow := prometheus.ExponentialBuckets(0.005, 3, 12)
	commit := histogram("commit_seconds", "Time that one of the writer's transactions takes.", quick)
	return &Metrics{
		registry:        registry,
		deliveries:      counter("deliveries_total", "Deliveries, by outcome.", "source", "outcome"),
		attempts:        counter("attempts_total", "Attempts, by outcome.", "flow", "step", "outcome"),
		passes:          counter("reconcile_passes_total", "Passes of the reconciler, by outcome.", "source", "outcome"),
		reconciled:      counter("reconciled_events_total", "Events that the reconciler found.", "source"),
		acknowledgement: histogram("acknowledgement_seconds", "Time from a delivery's arrival to its 2xx.", quick, "source"),
		attemptTime:     histogram("attempt_seconds", "Time that an attempt takes.", slow, "flow", "step"),
		commit:          commit.WithLabelValues(),
	}
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// AddSource starts a source's counters at zero, so that the first of each shows as an increase.
func (m *Metrics) AddSource(name string) {
	outcomes := []hookonce.Outcome{
		hookonce.Accepted, hookonce.Duplicate, hookonce.Conflict, hookonce.Rejected, hookonce.Unavailable,
	}
	for _, outcome := range outcomes {
		m.deliveries.WithLabelValues(name, string(outcome))
	}
}

// Delivery counts a delivery.
func (m *Metrics) Delivery(r hookonce.DeliveryReport) {
	m.deliveries.WithLabelValues(r.Source, string(r.Outcome)).Inc()
	if r.Cause == nil {
		m.acknowledgement.WithLabelValues(r.Source).Observe(r.Duration.Seconds())
	}
}

// Attempt counts an attempt.
func (m *Metrics) Attempt(r hookonce.AttemptReport) {
	m.attempts.WithLabelValues(r.Flow, r.Step, string(r.Outcome)).Inc()
	m.attemptTime.WithLabelValues(r.Flow, r.Step).Observe(r.Duration.Seconds())
}

// Commit counts one of the writer's transactions.
func (m *Metrics) Commit(took time.Duration) { m.commit.Observe(took.Seconds()) }

// Reconcile counts a reconciler's pass.
func (m *Metrics) Reconcile(r hookonce.ReconcileReport) {
	outcome := "complete"
	if r.Cause != nil {
		outcome = "failed"
	}
	m.passes.WithLabelValues(r.Source, outcome).Inc()
	m.reconciled.WithLabelValues(r.Source).Add(float64(r.Accepted))
}
