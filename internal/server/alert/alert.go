// Package alert turns trouble into events of a built-in source, so that any flow
// can mail or post it.
//
// An alert's key is its type and the hour. That makes it one of a kind an hour,
// across all nodes, as any webhook's key does. What happens after an
// alert, in the same hour, is in the next hour's; only rejected signatures are
// forgotten after ten minutes.
package alert

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
)

// Source is the name of the built-in source.
const Source = "hookonce"

// The event types.
const (
	deadRuns      = "runs.dead"
	heldGroups    = "groups.held"
	conflicts     = "events.conflicted"
	oldBacklog    = "backlog.old"
	badSignatures = "signatures.rejected"
	missed        = "webhooks.missed"
	pollFailing   = "reconcile.failing"
	lowDisk       = "disk.low"
)

// Types lists the event types of alerts.
var Types = []string{
	deadRuns, heldGroups, conflicts, oldBacklog, badSignatures, missed, pollFailing, lowDisk, expectations.OverdueType,
	store.StuckType,
}

const (
	// memory is how far back the first alert of a kind looks.
	memory = 24 * time.Hour
)

// Config holds the limits. A zero field stands for its default.
type Config struct {
	Backlog    time.Duration // The longest that a run may be at one step: 15 minutes.
	Rejections int           // Bad signatures within ten minutes that raise an alert: 5.
	DiskFree   int64         // The least room in Folders: 1 GiB.
	Folders    []string
}

// body is the body of an alert.
type body struct {
	Type    string    `json:"type"`
	Message string    `json:"message"`
	Count   int64     `json:"count"`
	Keys    []string  `json:"keys"` // Some of the events that it is about.
	At      time.Time `json:"at"`
}

// A Watcher looks for trouble.
type Watcher struct {
	Config
	ops        api.Operations
	publish    PublishFunc
	alertFlows []string
	log        *slog.Logger
	missed     atomic.Int64
}

// A PublishFunc accepts an event, as [hookonce.Inbox.Publish] does.
type PublishFunc func(context.Context, hookonce.Event) (fresh bool, err error)

// New returns a watcher that raises alerts with publish. A backlog in one of
// alertFlows, the flows that listen to alerts, raises none.
func New(o api.Operations, c Config, publish PublishFunc, alertFlows []string, log *slog.Logger) *Watcher {
	c.Backlog = cmp.Or(c.Backlog, 15*time.Minute)
	c.Rejections = cmp.Or(c.Rejections, 5)
	c.DiskFree = cmp.Or(c.DiskFree, 1<<30)
	return &Watcher{Config: c, ops: o, publish: publish, alertFlows: alertFlows, log: log}
}

// Missed tells the watcher of jobs that only the reconciler found.
func (w *Watcher) Missed(jobs int) { w.missed.Add(int64(jobs)) }

// A checkInput is what a check for one type of alert goes by.
type checkInput struct {
	now     time.Time // By the store's clock.
	since   time.Time // When the last alert of the type was raised.
	backlog api.Backlog
}

// Check looks for trouble once, and raises an alert for what it finds.
func (w *Watcher) Check(ctx context.Context) error {
	found, err := w.findTrouble(ctx)
	for _, b := range found {
		err = errors.Join(err, w.raise(ctx, b))
	}
	return err
}

// findTrouble makes each check whose alert has not been raised in this hour.
func (w *Watcher) findTrouble(ctx context.Context) ([]body, error) {
	backlog, err := w.ops.Backlog(ctx)
	if err != nil {
		return nil, err
	}
	cluster, err := w.ops.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	now := cluster.Now
	checks := map[string]func(context.Context, checkInput) (body, error){
		deadRuns:      w.deadRuns,
		heldGroups:    w.heldGroups,
		conflicts:     w.conflicts,
		oldBacklog:    w.oldBacklog,
		badSignatures: w.badSignatures,
		missed:        w.missedWebhooks,
		pollFailing:   w.pollFailing,
		lowDisk:       w.lowDisk,
	}
	var keys []string
	for kind := range checks {
		keys = append(keys, keysOf(kind, now)...)
	}
	raised, err := w.ops.Received(ctx, api.ReceivedRequest{Source: Source, Keys: keys})
	if err != nil {
		return nil, err
	}

	var found []body
	for _, kind := range slices.Sorted(maps.Keys(checks)) {
		if _, thisHour := raised.At[keyOf(kind, now)]; thisHour {
			continue
		}
		b, err := checks[kind](ctx, checkInput{now: now, since: lastRaised(raised.At, kind, now), backlog: backlog})
		if err != nil {
			return found, err
		}
		if b.Count > 0 {
			b.Type = kind
			b.At = now.UTC()
			found = append(found, b)
		}
	}
	return found, nil
}

func keyOf(kind string, at time.Time) string { return kind + "@" + at.UTC().Format("2006-01-02T15") }

// keysOf returns the keys that recent alerts of a type would have, newest first.
func keysOf(kind string, now time.Time) (keys []string) {
	for age := time.Duration(0); age < memory; age += time.Hour {
		keys = append(keys, keyOf(kind, now.Add(-age)))
	}
	return keys
}

// lastRaised returns when a type of alert was last raised or, if not lately, how far back the first looks.
func lastRaised(raised map[string]time.Time, kind string, now time.Time) time.Time {
	for _, key := range keysOf(kind, now) {
		if at, ok := raised[key]; ok {
			return at
		}
	}
	return now.Add(-memory)
}

func (w *Watcher) raise(ctx context.Context, b body) error {
	if b.Keys == nil {
		b.Keys = []string{}
	}
	text, err := json.Marshal(b)
	if err != nil {
		return err
	}
	fresh, err := w.publish(ctx, hookonce.Event{
		Source:      Source,
		Key:         keyOf(b.Type, b.At),
		Type:        b.Type,
		ContentType: "application/json",
		Body:        append(text, '\n'),
	})
	if fresh {
		w.log.Warn("raised an alert", "type", b.Type, "message", b.Message)
		if b.Type == missed {
			w.missed.Add(-b.Count)
		}
	}
	return err
}
