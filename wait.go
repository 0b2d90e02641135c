package hookonce

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/views"
	"github.com/hookonce/hookonce/internal/store/waits"
)

// A Result is what has become of an event.
type Result struct {
	Key, Type string
	Labels    map[string]string
	// Runs holds the run of each flow that the event has started, by the flow's name.
	Runs map[string]RunResult
	// Files holds the files that steps have saved. Their links, and those in the outputs, are fresh.
	Files []File
}

// A RunResult is where one flow stands for an event.
type RunResult struct {
	// State is "done", "dead" or "skipped"; or else "waiting" or "running".
	State string
	// Step is the one that the run is at, or ended at, and Error that of its last attempt there.
	Step, Error string
	// Outputs holds the output of each finished step, by name.
	Outputs map[string]json.RawMessage
}

// ErrStopped is returned by [Inbox.Wait] once the context of [Inbox.Run] has ended.
var ErrStopped = waits.ErrStopped

// Wait returns once a source has an event with the key, and none of its runs is waiting
// or running. If flows are named, only their runs matter. A run that is dead or skipped
// ends the wait too, as does one that no node can do, and is no error. The key may also
// be the id of a job that is expected.
//
// If ctx ends or the inbox stops first, Wait returns the cause, with the result as it
// stands. It holds no connection to the store, and 10,000 calls may wait at a time.
func (in *Inbox) Wait(ctx context.Context, source, key string, flows ...string) (Result, error) {
	snap := in.current.Load()
	if _, err := snap.source(source); err != nil {
		return Result{}, err
	}
	for _, flow := range flows {
		if err := in.checkFlowExists(ctx, snap, flow); err != nil {
			return Result{}, err
		}
	}
	name := store.Name{Source: source, Key: event.TypedKey(key)}
	waited, err := in.waiters.Wait(ctx, waits.Request{Name: name, Flows: flows})
	if err != nil {
		return Result{}, err
	}
	return in.resultOf(ctx, waited.Event), waited.CutShort
}

// checkFlowExists counts the flows of other nodes too, since they may do all the work.
func (in *Inbox) checkFlowExists(ctx context.Context, snap *snapshot, flow string) error {
	if _, ok := snap.flows.Find(flow); ok {
		return nil
	}
	published, err := nodes.LoadPublished(ctx, in.store)
	if _, ok := published.Flows().Find(flow); ok || err != nil {
		return err
	}
	return fmt.Errorf("there is no flow %q", flow)
}

func (in *Inbox) resultOf(ctx context.Context, d *views.EventDetail) Result {
	if d == nil {
		return Result{}
	}
	result := Result{Key: d.Key, Type: d.Type, Labels: d.Labels, Runs: map[string]RunResult{}}
	files := in.files.Sign(context.WithoutCancel(ctx), d.Files) // A wait that is cut short still has a result.
	result.Files = files.Public()
	for _, r := range d.Runs {
		outputs := files.Refresh(r.Outputs)
		result.Runs[r.Flow] = RunResult{State: string(r.State), Step: r.Step, Error: r.Error, Outputs: outputs}
	}
	return result
}
