package ops

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/caller"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/changes"
)

// CountChange implements [api.Operations].
func (o Ops) CountChange(ctx context.Context, r api.CountRequest) (api.Change, error) {
	if err := checkNotNegative(r.Wait); err != nil {
		return api.Change{}, err
	}
	p, err := o.newPlan(ctx, r.Verb, r.Filter)
	if err != nil {
		return api.Change{}, err
	}
	request := storedRequest{Filter: r.Filter, At: time.Now()}
	if r.Verb == api.Replay {
		earlier, err := read(ctx, o, request.interruptedReplay)
		if err != nil {
			return api.Change{}, err
		}
		if earlier != "" {
			change, err := o.readChange(ctx, earlier)
			change.Resumed = true
			return change, err
		}
	}

	if request.Example, err = o.exampleOfProblem(ctx, r.Filter); err != nil {
		return api.Change{}, err
	}
	text, err := json.Marshal(request)
	if err != nil {
		return api.Change{}, invalid("%v", err)
	}
	name := cmp.Or(r.Name, caller.Of(ctx).RequestID, rand.Text())
	id, isNew, err := changes.OpenNamed(ctx, o.store, name, changes.Verb(r.Verb), string(text), p.flow)
	if err == nil && isNew {
		err = waitAtMost(ctx, r.Wait, func(ctx context.Context) error { return o.count(ctx, id, p) })
	}
	if err != nil {
		return api.Change{}, err
	}
	change, err := o.readChange(ctx, id)
	if change.State == api.ChangeCounting && r.Wait == 0 {
		return api.Change{}, api.ErrBusy.Errorf("the same request is being counted elsewhere, or was cut off there")
	}
	return change, err
}

// count stores the runs of a plan as those of a change. If it fails, the change is forgotten.
func (o Ops) count(ctx context.Context, id string, p *plan) error {
	err := p.eachPage(ctx, o, func(targets []target) error {
		runs := convertAll(targets, func(t target) changes.CountedRun { return t.counted })
		return changes.AddRuns(ctx, o.store, id, runs, p.passedOver)
	})
	if err != nil {
		_ = changes.Drop(ctx, o.store, id) // If this fails too, the change is forgotten in a day.
		return err
	}
	return changes.EndCount(ctx, o.store, id)
}

// waitAtMost runs work, and leaves it running in the background if it takes longer than a limit. Zero is no limit.
func waitAtMost(ctx context.Context, limit time.Duration, work func(context.Context) error) error {
	if limit == 0 {
		return work(ctx)
	}
	ended := make(chan error, 1)
	go func() { ended <- work(context.WithoutCancel(ctx)) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(limit):
		return nil
	}
}

func checkNotNegative(wait time.Duration) error {
	if wait < 0 {
		return invalid("the wait cannot be negative")
	}
	return nil
}

// A storedRequest is what the store keeps of the request for a change.
type storedRequest struct {
	Filter api.Filter `json:"filter"`
	At     time.Time  `json:"at"`
	// Example is a run of the problem that the filter names, if it names one.
	Example *api.ListedRun `json:"example,omitempty"`
}

// format2Names translates the two fields that a store of format 2 has under other names.
var format2Names = strings.NewReplacer(`"LabelValues":`, `"label_values":`, `"HasRun":`, `"has_run":`)

func parseStoredRequest(text string) (r storedRequest, err error) {
	err = json.Unmarshal([]byte(format2Names.Replace(text)), &r)
	return r, err
}

// interruptedReplay returns the id of the replay that r repeats, if there is one whose end nobody has seen.
func (r storedRequest) interruptedReplay(v store.View) (id string, err error) {
	unreported, err := changes.Unreported(v)
	for _, c := range unreported {
		if earlier, err := parseStoredRequest(c.Request); err == nil && c.Verb == changes.Replay && r.repeats(earlier) {
			return c.ID, nil
		}
	}
	return "", err
}

// repeats reports whether r was typed as earlier was. A relative time such as "7d" has
// moved on since, by as much as the time of the request.
func (r storedRequest) repeats(earlier storedRequest) bool {
	sameTime := func(a, b time.Time) bool {
		drift := a.Sub(b) - r.At.Sub(earlier.At)
		return a.Equal(b) || !a.IsZero() && !b.IsZero() && drift.Abs() < 10*time.Second
	}
	now, then := r.Filter, earlier.Filter
	if !sameTime(now.Since, then.Since) || !sameTime(now.Until, then.Until) {
		return false
	}
	now.Since, now.Until = then.Since, then.Until
	if len(then.Keys) == 0 {
		then.Keys = nil // Format 2 stored an empty list for no keys.
	}
	return reflect.DeepEqual(now, then)
}
