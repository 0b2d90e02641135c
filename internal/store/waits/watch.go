package waits

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/files"
	"github.com/hookonce/hookonce/internal/store/progress"
)

// watchPage is how many watches share a read. A change in this process waits for one such read at most.
const watchPage = 100

// An Update is the progress of an expectation at one moment.
type Update struct {
	progress.Progress
	Files files.Listing
	// IsGone says that the expectation has been withdrawn, erased or pruned.
	IsGone bool
	// Err is set if the first read has failed. After a later read fails, the last update stands.
	Err error
}

// A Watch follows the progress of one expectation. Its holder may be slow:
// it then misses the updates in between, and holds up nobody.
type Watch struct {
	// Changed is sent whenever there is a new update, starting with the first.
	Changed sleep.Signal
	// Stopped is closed at shutdown.
	Stopped <-chan struct{}

	uid     string
	latest  atomic.Pointer[Update]
	waiters *Waiters
}

// Latest returns the newest update. It is nil until Changed has been sent.
func (w *Watch) Latest() *Update { return w.latest.Load() }

// Watch begins to follow the expectation with a random id. It counts as a wait until it is closed.
func (ws *Waiters) Watch(uid string) (*Watch, error) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.isFull() {
		return nil, ErrTooMany
	}
	if ws.watchCount == 0 {
		ws.watcher = ws.startWatcher()
	}
	ws.watchCount++
	w := &Watch{Changed: sleep.NewSignal(), Stopped: ws.stopped, uid: uid, waiters: ws}
	ws.watcher.add(w)
	return w, nil
}

// Close ends the watch. It must be called once.
func (w *Watch) Close() {
	ws := w.waiters
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.watcher.remove(w)
	ws.watchCount--
	if ws.watchCount == 0 {
		ws.watcher.stop()
	}
}

// A watcher is the one goroutine that reads progress for all watches, so their updates are never out of order.
type watcher struct {
	waiters *Waiters
	stop    context.CancelFunc
	hasNews sleep.Signal

	mu      sync.Mutex
	byUID   index[string, *Watch]
	byEvent index[int64, *Watch] // By the event of each watch's latest update.
	// What this process's commits have changed since the last read.
	changedUIDs   []string
	changedEvents []int64
}

func (ws *Waiters) startWatcher() *watcher {
	ctx, stop := context.WithCancel(context.Background())
	r := &watcher{
		waiters: ws,
		stop:    stop,
		hasNews: sleep.NewSignal(),
		byUID:   index[string, *Watch]{},
		byEvent: index[int64, *Watch]{},
	}
	go r.run(ctx)
	return r
}

func (r *watcher) add(w *Watch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byUID.add(w.uid, w)
	r.changedUIDs = append(r.changedUIDs, w.uid)
	r.hasNews.Send()
}

func (r *watcher) remove(w *Watch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byUID.remove(w.uid, w)
	if latest := w.Latest(); latest != nil {
		r.byEvent.remove(latest.Event, w)
	}
}

// notice only takes notes. A read may be under way that will add one of the events to byEvent.
func (r *watcher) notice(n *store.Notice) {
	if len(n.Expectations)+len(n.Ended)+len(n.Advanced) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.changedUIDs = append(r.changedUIDs, n.Expectations...)
	r.changedEvents = append(append(r.changedEvents, n.Ended...), n.Advanced...)
	r.hasNews.Send()
}

// run reads at once what this process has changed. For the changes of others it polls,
// a page at a time, which takes about a twentieth of the time.
func (r *watcher) run(ctx context.Context) {
	unsubscribe := r.waiters.store.Subscribe(r.notice)
	defer unsubscribe()
	timer := time.NewTimer(minPollInterval)
	defer timer.Stop()
	for {
		select {
		case <-r.hasNews:
			r.readNews(ctx)
		case <-timer.C:
			var spent time.Duration
			for page := range slices.Chunk(r.allUIDs(), watchPage) {
				start := time.Now()
				r.read(ctx, page)
				spent += time.Since(start)
				r.readNews(ctx)
			}
			timer.Reset(pollIntervalAfter(spent))
		case <-ctx.Done():
			return
		}
	}
}

func (r *watcher) allUIDs() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.byUID))
}

func (r *watcher) readNews(ctx context.Context) {
	r.mu.Lock()
	uids := slices.DeleteFunc(r.changedUIDs, func(uid string) bool { return r.byUID[uid] == nil })
	for _, event := range r.changedEvents {
		for w := range r.byEvent[event] {
			uids = append(uids, w.uid)
		}
	}
	r.changedUIDs = nil
	r.changedEvents = nil
	r.mu.Unlock()

	slices.Sort(uids)
	for page := range slices.Chunk(slices.Compact(uids), watchPage) {
		r.read(ctx, page)
	}
}

// read gives the watches of some expectations their updates, if anything has changed.
func (r *watcher) read(ctx context.Context, uids []string) {
	if ctx.Err() != nil {
		return
	}
	// Cancelling a read would close its connection, so this one outlasts ctx.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), store.CommitTimeout)
	defer cancel()
	watches := r.watchesOf(uids)
	err := r.waiters.store.Read(ctx, func(v store.View) error {
		found, err := progress.Read(v, r.waiters.Own(), uids...)
		if err != nil {
			return err
		}
		for _, w := range watches {
			p, exists := found[w.uid]
			if latest := w.Latest(); latest != nil && latest.Err == nil && latest.Progress == p {
				continue
			}
			listing, err := p.Files(v)
			if err != nil {
				return err
			}
			r.publish(w, &Update{Progress: p, Files: listing, IsGone: !exists})
		}
		return nil
	})
	for _, w := range watches {
		if err != nil && w.Latest() == nil {
			r.publish(w, &Update{Err: err})
		}
	}
}

func (r *watcher) watchesOf(uids []string) (watches []*Watch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, uid := range uids {
		watches = slices.AppendSeq(watches, maps.Keys(r.byUID[uid]))
	}
	return watches
}

func (r *watcher) publish(w *Watch, update *Update) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, isOpen := r.byUID[w.uid][w]; !isOpen {
		return
	}
	if before := w.latest.Swap(update); before != nil {
		r.byEvent.remove(before.Event, w)
	}
	if update.Event != 0 {
		r.byEvent.add(update.Event, w)
	}
	w.Changed.Send()
}
