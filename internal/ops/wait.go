package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/units"
)

// MaxWait is the longest that one request may wait.
const MaxWait = 5 * time.Minute

// ErrBusy is returned by [Ops.Wait] when this process holds as many waits as it may.
var ErrBusy = store.ErrTooManyWaiters

// ErrNotDone is wrapped by the error of [Ops.WaitUntilDone] when the event has come, but its work is not done.
var ErrNotDone = errors.New("the event's runs are not done")

// A WaitRequest says what to wait for.
type WaitRequest struct {
	Source string // It may be empty if only one has the key.
	// Key is an event's key, or the id of a job that is expected.
	Key     string
	Flow    string // If it is set, only that flow's run matters.
	Timeout time.Duration
}

// Wait returns an event once it exists and none of its runs is waiting or running.
// At the time limit, which may be up to [MaxWait], and at shutdown, it answers as
// things stand: with the event, or with an [ErrNotFound].
//
// It returns a pointer because thousands may wait at once, and room for a Detail in
// every frame would double the stack of each.
func (o Ops) Wait(ctx context.Context, r WaitRequest) (*Detail, error) {
	if r.Timeout < 0 || r.Timeout > MaxWait {
		return nil, invalid("a wait may last from 0s to %s; ask again when it is over", units.Brief(MaxWait))
	}
	return o.wait(ctx, r)
}

// WaitUntilDone is like [Ops.Wait], for any length of time, but its error is nil only if the
// runs that matter are done. It returns the event with an [ErrNotDone] too.
func (o Ops) WaitUntilDone(ctx context.Context, r WaitRequest) (*Detail, error) {
	d, err := o.wait(ctx, r)
	if err != nil {
		return d, err
	}
	runs := slices.DeleteFunc(slices.Clone(d.Runs), func(run Run) bool { return r.Flow != "" && run.Flow != r.Flow })
	for _, run := range runs {
		switch {
		case run.State.IsUnfinished():
			return d, notDone("after %s, flow %s is still %s at %s", units.Brief(r.Timeout), run.Flow, run.State, run.Step)
		case run.State != store.Done:
			return d, notDone("flow %s is %s at %s", run.Flow, run.State, run.Step)
		}
	}
	if len(runs) == 0 {
		return d, o.explainNoRun(ctx, d, r.Flow)
	}
	return d, nil
}

// explainNoRun returns nil only if the event's source has no work to do. A failed
// job that starts no flow must not pass for one whose files are saved.
func (o Ops) explainNoRun(ctx context.Context, d *Detail, flow string) error {
	if flow != "" {
		return notDone("flow %s did not take this event, whose type is %q", flow, d.Type)
	}
	published, err := o.store.Published(ctx)
	if slices.ContainsFunc(published.Flows(), func(f store.Flow) bool { return f.HasSource(d.Source) }) {
		return notDone("no flow took this event, whose type is %q", d.Type)
	}
	return err
}

func notDone(format string, args ...any) error {
	return requestError{kind: ErrNotDone, text: fmt.Sprintf(format, args...)}
}

func (o Ops) wait(ctx context.Context, r WaitRequest) (*Detail, error) {
	if err := o.checkWait(ctx, r); err != nil {
		return nil, err
	}
	request := store.WaitRequest{Name: store.Name{Source: r.Source, Key: event.TypedKey(r.Key)}}
	if r.Flow != "" {
		request.Flows = []string{r.Flow}
	}
	limited, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	waited, err := o.store.Wait(limited, request)
	switch {
	case err != nil:
		return nil, err
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case waited.Event == nil:
		return nil, notFound("no event has come for %.200q", r.Key)
	}
	return waited.Event, nil
}

// checkWait refuses at once what would otherwise be waited for in vain.
func (o Ops) checkWait(ctx context.Context, r WaitRequest) error {
	_, isOwn := o.store.OwnSources()[r.Source]
	if isOwn && r.Flow == "" {
		return nil
	}
	_, err := Read(ctx, o, func(v store.View) (struct{}, error) { return struct{}{}, checkAwaited(v, r, isOwn) })
	return err
}

func checkAwaited(v store.View, r WaitRequest, sourceIsKnown bool) error {
	published, err := v.Published()
	if err != nil {
		return err
	}
	if _, ok := published.Flows().Find(r.Flow); !ok && r.Flow != "" && len(published.Nodes) > 0 {
		return invalid("there is no flow %.200q", r.Flow)
	}
	if sourceIsKnown || r.Source == store.AlertSource || slices.Contains(published.Sources(), r.Source) {
		return nil
	}
	// The key may stand in several sources, or in one that has been removed.
	_, err = lookUp(v, r.Source, r.Key)
	switch {
	case !errors.Is(err, ErrNotFound):
		return err
	case r.Source != "" && len(published.Nodes) > 0:
		return notFound("there is no source %.200q", r.Source)
	}
	return nil
}

// StopWaits ends every wait on the store, for a server that is shutting down.
func (o Ops) StopWaits() { o.store.StopWaits() }
