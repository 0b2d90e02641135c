package hookonce

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookonce/hookonce/internal/maintenance"
	"github.com/hookonce/hookonce/internal/rename"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/secret"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/upkeep"
	"github.com/hookonce/hookonce/internal/store/waits"
	"github.com/hookonce/hookonce/internal/worker"
)

// A Store holds an inbox's events and runs. Packages store/sqlite and
// store/postgres open one. Its only method is Close() error, to be called after
// [Inbox.Run] has returned.
type Store = store.Handle

// ErrNoStore is wrapped by the error of a store package's OpenExisting when there is no store to open.
var ErrNoStore = store.ErrNoStore

// Config describes an inbox.
type Config struct {
	Sources []Source
	Flows   []Flow

	// Grace is how long running steps may go on once Run's context has ended. Those
	// that take longer are cancelled and run again later. The default is 20 s.
	Grace time.Duration

	// Retention is how long the bodies, attempts and expectations of finished events are kept.
	// Keys, types and labels, and all of an event with unfinished or dead work, are
	// kept for ever. The default is to keep everything.
	Retention time.Duration

	// OutputRetention is how long the outputs of finished runs are kept. It needs a Retention,
	// and may not be shorter than that. The default is for ever, except that the output of
	// a [Context] step goes with its event's body.
	OutputRetention time.Duration

	// Logger is told of rejected deliveries and failed steps, and at debug level of
	// every event and finished step. The default is [slog.Default].
	Logger *slog.Logger

	// The hooks, if set, feed metrics. They are called concurrently, and must be quick.

	// OnDelivery is called after each delivery has been answered.
	OnDelivery func(DeliveryReport)
	// OnAttempt is called after each attempt.
	OnAttempt func(AttemptReport)
	// OnReconcile is called after each pass that this inbox makes for a source with [Source.Reconcile].
	OnReconcile func(ReconcileReport)
	// OnCommit is called with the time that each of the store's shared commits took.
	OnCommit func(time.Duration)
}

// Check returns the error that [New] would return for c on a new store.
func (c Config) Check() error {
	_, err := new(Inbox).compile(c)
	return err
}

// An Inbox accepts events and works on the runs that they start.
// It is safe for concurrent use.
type Inbox struct {
	id        string
	store     *store.Store
	files     *saved.Files
	log       *slog.Logger
	secrets   *secret.Set // Hidden in the log and in the errors of attempts.
	memory    budget
	work      worker.Config // Run adds the sources, flows and steps.
	retention upkeep.Retention
	waiters   *waits.Waiters
	signer    expectations.Signer

	onDelivery  func(DeliveryReport)
	onReconcile func(ReconcileReport)

	current   atomic.Pointer[snapshot]
	replacing sync.Mutex      // Held while the next snapshot is made from the current one.
	runners   []*runner       // Guarded by replacing.
	history   *rename.History // Of names, as of the current snapshot. Guarded by replacing.

	ungroupedLog safetext.ThrottledLog
}

// New checks c and returns an inbox on s. Its error holds a [ConfigError] for every mistake in c.
// It compares the sources and steps with those that the store knows: see [Source.Was] and [Step.Was].
func New(s *Store, c Config) (*Inbox, error) {
	if s == nil {
		return nil, errors.New("the store is nil; open one with package sqlite or postgres")
	}
	log, secrets := secret.Guard(cmp.Or(c.Logger, slog.Default()))
	addSecrets(secrets, c.Sources)
	in := &Inbox{
		id:          rand.Text(),
		store:       store.Unwrap(s),
		files:       saved.In(store.Unwrap(s)),
		log:         log,
		secrets:     secrets,
		work:        worker.Config{Grace: cmp.Or(c.Grace, 20*time.Second), Log: log},
		retention:   upkeep.Retention{Bodies: c.Retention, Outputs: c.OutputRetention},
		onDelivery:  c.OnDelivery,
		onReconcile: c.OnReconcile,
	}
	in.waiters = waits.New(in.store, func() nodes.Node {
		snap := in.current.Load()
		return nodes.Node{Flows: slices.Clip(snap.flows), Expectable: snap.expectable()}
	})
	snap, err := in.compile(c)
	if err != nil {
		return nil, err
	}
	if err := in.declare(snap); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), configureWithin)
	defer cancel()
	if err := nodes.ReplacePredecessor(ctx, in.store); err != nil {
		return nil, fmt.Errorf("recording in the store that this node replaces an earlier one: %w", err)
	}
	if in.signer, err = expectations.LoadSigner(ctx, in.store); err != nil {
		return nil, err
	}
	in.current.Store(snap)
	for _, source := range snap.sources {
		in.memory.fit(source.maxBody)
	}
	if c.OnAttempt != nil {
		in.work.OnAttempt = func(q store.Queue, a runs.Attempt) { c.OnAttempt(attemptReport(q, a)) }
	}
	if c.OnCommit != nil {
		in.store.OnCommit(c.OnCommit)
	}
	return in, nil
}

// accept is the way in for polls and published events. It stores each event whose
// key is new, with a run for each flow that it matches, in one commit.
func (in *Inbox) accept(ctx context.Context, events ...store.Event) ([]store.Outcome, error) {
	snap := in.current.Load()
	offers := make([]intake.NewEvent, len(events))
	for i, e := range events {
		// A source that has just been removed has no flows, and its keys must not be used up.
		if _, err := snap.source(e.Source); err != nil {
			return nil, err
		}
		offers[i] = intake.WithFlows(snap.flows, e)
	}
	return in.storeEvents(ctx, offers)
}

// storeEvents stores events in one commit, and logs each run that keeps no order though its flow is serial.
func (in *Inbox) storeEvents(ctx context.Context, offers []intake.NewEvent) ([]store.Outcome, error) {
	outcomes, err := intake.Accept(ctx, in.store, offers...)
	for _, e := range offers {
		for _, run := range e.Ungrouped {
			in.ungroupedLog.Print(in.log, slog.LevelWarn, "a run of a serial flow is in no group, and keeps no order",
				"source", e.Source, "key", e.Key, "flow", run.Flow, "cause", run.Reason.Explain())
		}
	}
	return outcomes, err
}

// offerDelivery pairs a delivery with the flows as they are now or, if its source has
// been removed while it arrived, as they were when it began.
func (in *Inbox) offerDelivery(e store.Event, header http.Header, began *snapshot) intake.NewEvent {
	snap := in.current.Load()
	if snap.sources[e.Source] == nil {
		snap = began
	}
	offer := intake.WithFlows(snap.flows, e)
	offer.Header = header
	return offer
}

// Handler returns the endpoint of the named source. It answers on any path, and
// takes the URL's query as the event's labels. It panics if there is no such
// source, or the source takes no deliveries.
func (in *Inbox) Handler(source string) http.Handler {
	s, err := in.current.Load().webhookSource(source)
	if err != nil {
		panic("hookonce: " + err.Error())
	}
	return &handler{inbox: in, sourceName: source, logs: s.logs}
}

// SetSecrets replaces the secrets of the named source, which must take deliveries.
// On an error the old ones stay.
func (in *Inbox) SetSecrets(source string, secrets []string) error {
	in.replacing.Lock()
	defer in.replacing.Unlock()
	snap := in.current.Load()
	old, err := snap.webhookSource(source)
	if err != nil {
		return err
	}
	in.secrets.Add(secrets...)
	next := *old
	next.verifiers, err = newVerifiers(old.provider, secrets)
	if err != nil {
		return err
	}
	in.current.Store(snap.withSource(&next))
	return nil
}

// Run works on runs, reconciles sources and watches deadlines until ctx ends, waits up to
// [Config.Grace] for the steps in hand, and returns nil. Trouble with the store does
// not end it: it waits for the store to return. A handler accepts events whether
// or not Run is running.
func (in *Inbox) Run(ctx context.Context) error {
	r := in.addRunner()
	defer in.removeRunner(r)
	var background sync.WaitGroup
	defer background.Wait()
	if in.retention.Bodies > 0 {
		stop := maintenance.Start(ctx, maintenance.Retention(in.store, in.currentRetention, in.log))
		defer stop()
	}
	stopFiles := maintenance.Start(ctx,
		maintenance.FileRemoval(in.files, in.log),
		maintenance.FileBackfill(in.files, in.log),
	)
	defer stopFiles()
	stopJobs := maintenance.Start(ctx, maintenance.Blocks(in.store), maintenance.AuditLog(in.store, in.log))
	defer stopJobs()
	stopStuck := maintenance.Start(ctx, maintenance.Stuck(in.store, in.flows, in.log))
	defer stopStuck()
	background.Go(func() { in.reconcileAll(ctx, r.changed) })
	in.waiters.Resume()
	background.Go(func() {
		<-ctx.Done()
		in.waiters.Stop()
	})
	r.worker.Run(ctx)
	return nil
}

// providerOf returns the provider of the named source, or nil if it has none or there is no such source.
func (in *Inbox) providerOf(source string) Provider {
	if s, ok := in.current.Load().sources[source]; ok {
		return s.provider
	}
	return nil
}

// flows returns the flows in force.
func (in *Inbox) flows() routing.Flows { return in.current.Load().flows }
