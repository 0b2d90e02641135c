// Package traffic keeps what the console and alerts know of recent traffic.
//
// It counts in memory and writes to the store every two seconds, so a delivery
// pays almost nothing, and strangers can cause no more syncs than that, and no
// full disk: all that it holds is bounded. A crash loses a moment's counts.
package traffic

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/stats"
)

// A Monitor watches one node.
type Monitor struct {
	ops ops.Ops

	mu           sync.Mutex
	fingerprints map[string][]string // Of each source's secrets.
	pending      pending
}

// pending is what has happened since the last write to the store.
type pending struct {
	tallies    map[stats.TallyKind]int64
	steps      map[store.Queue]stats.StepTally
	rejections map[stats.RejectionClass]map[string]stats.Rejection // By kind.
	matched    map[stats.SecretID]bool
	secrets    map[string][]string // The fingerprints of sources whose secrets were set.
}

func newPending() pending {
	return pending{
		tallies:    map[stats.TallyKind]int64{},
		steps:      map[store.Queue]stats.StepTally{},
		rejections: map[stats.RejectionClass]map[string]stats.Rejection{},
		matched:    map[stats.SecretID]bool{},
		secrets:    map[string][]string{},
	}
}

// New returns a monitor that writes to the store once it is started.
func New(o ops.Ops) *Monitor {
	return &Monitor{ops: o, fingerprints: map[string][]string{}, pending: newPending()}
}

// SetSecrets tells the monitor which secrets a source has from now on.
func (m *Monitor) SetSecrets(source string, secrets []string) {
	fingerprints := make([]string, len(secrets))
	for i, secret := range secrets {
		sum := sha256.Sum256([]byte(secret))
		fingerprints[i] = hex.EncodeToString(sum[:2])
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fingerprints[source] = fingerprints
	m.pending.secrets[source] = fingerprints
}

// Delivery notes a delivery.
func (m *Monitor) Delivery(r hookonce.DeliveryReport) {
	if r.Cause != nil {
		m.reject(r)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	// A delivery with the right signature can still be refused, as for its clock.
	fingerprints := m.fingerprints[r.Source]
	if 0 < r.Secret && r.Secret <= len(fingerprints) && r.Status != http.StatusUnauthorized {
		m.pending.matched[stats.SecretID{Source: r.Source, Fingerprint: fingerprints[r.Secret-1]}] = true
	}
	switch {
	case r.Outcome == hookonce.Accepted:
		m.pending.tallies[stats.TallyEvents]++
		if r.Keyless {
			m.pending.tallies[stats.TallyKeyless]++
		}
	case r.Outcome == hookonce.Duplicate, r.Outcome == hookonce.Conflict:
		m.pending.tallies[stats.TallyDuplicates]++
	case r.Status == http.StatusUnauthorized && !errors.Is(r.Cause, hookonce.ErrUnsigned):
		m.pending.tallies[stats.TallyBadSignatures]++
	case r.Cause != nil:
		m.pending.tallies[stats.TallyRejections]++
	}
}

func (m *Monitor) reject(r hookonce.DeliveryReport) {
	cause := safetext.Clip(safetext.Line(r.Cause.Error()), 300)
	rejection := stats.Rejection{At: time.Now(), Source: r.Source, Status: r.Status, Cause: cause, Count: 1}
	rejection.Sender, _, _ = net.SplitHostPort(r.RemoteAddr)
	kind := rejection.Kind() // This takes a moment, in which no delivery should wait for the lock.

	m.mu.Lock()
	defer m.mu.Unlock()
	m.pending.addRejection(kind, rejection)
}

func (p pending) addRejection(kind string, r stats.Rejection) {
	if p.rejections[r.Class()] == nil {
		p.rejections[r.Class()] = map[string]stats.Rejection{}
	}
	kinds := p.rejections[r.Class()]
	other, known := kinds[kind]
	if !known && len(kinds) >= stats.MaxCauses {
		return
	}
	if other.At.After(r.At) {
		r, other = other, r
	}
	r.Count += other.Count
	kinds[kind] = r
}

// Attempt notes an attempt.
func (m *Monitor) Attempt(r hookonce.AttemptReport) {
	q := store.Queue{Flow: r.Flow, Step: r.Step}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch runs.AttemptOutcome(r.Outcome) {
	case runs.AttemptDone:
		m.pending.steps[q] = m.pending.steps[q].Plus(stats.StepTally{Done: 1, Duration: r.Duration})
	case runs.AttemptFailed, runs.AttemptDead:
		m.pending.steps[q] = m.pending.steps[q].Plus(stats.StepTally{Failed: 1})
		m.pending.tallies[stats.TallyFailures]++
	}
}

// Reconcile notes a reconciler's pass.
func (m *Monitor) Reconcile(r hookonce.ReconcileReport) { m.add(stats.TallyEvents, r.Accepted) }

func (m *Monitor) add(kind stats.TallyKind, n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pending.tallies[kind] += int64(n)
}
