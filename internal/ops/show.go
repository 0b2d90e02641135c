package ops

import (
	"context"
	"fmt"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/units"
)

// Show returns the event with a key. Source may be empty if only one has the key.
func (o Ops) Show(ctx context.Context, source, key string) (Detail, error) {
	return Read(ctx, o, func(v store.View) (Detail, error) {
		id, err := lookUp(v, source, key)
		if err != nil {
			return Detail{}, err
		}
		return v.Detail(id)
	})
}

// Stored returns the event with a key as its steps get it.
func (o Ops) Stored(ctx context.Context, source, key string) (store.Event, error) {
	return Read(ctx, o, func(v store.View) (store.Event, error) {
		id, err := lookUp(v, source, key)
		if err != nil {
			return store.Event{}, err
		}
		e, hasBody, err := v.Event(id)
		if err == nil && !hasBody {
			err = notFound("%.200q has no body: it was imported or erased, or retention has removed it", key)
		}
		return e, err
	})
}

// Body returns an event's body as it was received or, if conflict is not nil, the
// body of its conflict of that type.
func (o Ops) Body(ctx context.Context, source, key string, conflict *string) ([]byte, error) {
	if conflict == nil {
		e, err := o.Stored(ctx, source, key)
		return e.Body, err
	}
	return Read(ctx, o, func(v store.View) ([]byte, error) {
		id, err := lookUp(v, source, key)
		if err != nil {
			return nil, err
		}
		body, found, err := v.ConflictBody(id, *conflict)
		if err == nil && !found {
			err = notFound("%.200q has no body of a conflict of type %.200q", key, *conflict)
		}
		return body, err
	})
}

// WhyWaiting says in words what a waiting run waits for, or returns "" if it is due.
func WhyWaiting(r Run) string {
	wait := time.Until(r.DueAt)
	dueIn := "due in " + units.Brief(wait)
	switch {
	case r.Behind != nil:
		return fmt.Sprintf("held behind %s, which is %s", r.Behind.Key, r.Behind.State)
	case r.State != store.Waiting || wait <= 0:
		return ""
	case r.WaitsFor == store.ForDelay:
		return "delayed, and " + dueIn
	case r.WaitsFor == store.ForContext:
		return "waiting for its job to be expected, and dead in " + units.Brief(wait)
	case r.WaitsFor == store.ForSnooze:
		return "snoozed, and " + dueIn
	default:
		return dueIn
	}
}
