package ops

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/caller"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/progress"
	"github.com/hookonce/hookonce/internal/store/waits"
)

// statusURLLasts is how long a status URL works, from the answer that gives it.
const statusURLLasts = 7 * 24 * time.Hour

// Expectation implements [api.Operations].
func (o Ops) Expectation(ctx context.Context, r api.ExpectationRequest) (api.Expected, error) {
	if r.Wait < 0 || r.Wait > api.MaxWait {
		return api.Expected{}, errWaitTooLong
	}
	answer, uid, err := o.readExpected(ctx, r.Job)
	if err != nil || r.Wait == 0 || answer.Progress.Final {
		return answer, err
	}
	job := answer.Job
	if err := o.awaitFinal(ctx, uid, r.Wait); err != nil {
		return api.Expected{}, err
	}
	answer, uidNow, err := o.readExpected(ctx, job)
	if err == nil && uidNow != uid { // The id has been used again, for another job.
		return api.Expected{}, notExpected(job)
	}
	return answer, err
}

// awaitFinal returns nil once the progress is final, the expectation is gone, the time is up or waits are stopped.
func (o Ops) awaitFinal(ctx context.Context, uid string, limit time.Duration) error {
	watch, err := o.waiters.Watch(uid)
	if errors.Is(err, waits.ErrTooMany) {
		return api.ErrBusy.Errorf("%v", err)
	}
	defer watch.Close()
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for {
		select {
		case <-watch.Changed:
			if update := watch.Latest(); update.Final || update.IsGone {
				return nil
			}
		case <-timer.C:
			return nil
		case <-watch.Stopped:
			return nil
		case <-o.store.Closed():
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// readExpected returns an expectation and its progress as they are at one moment, and its random id.
func (o Ops) readExpected(ctx context.Context, job api.Job) (_ api.Expected, uid string, _ error) {
	var x expectations.ExpectedJob
	var sources expectations.Sources
	var update waits.Update
	err := o.store.Read(ctx, func(v store.View) (err error) {
		if x, err = findExpected(v, job); err != nil || x.UID == "" {
			return err
		}
		if sources, err = o.sourcesWith(v, x.Source); err != nil {
			return err
		}
		update, err = o.readProgress(v, x.UID)
		return err
	})
	if err != nil {
		return api.Expected{}, "", err
	}
	if x.UID == "" {
		if err := expectations.GiveUID(ctx, o.store, x.Job); err != nil {
			return api.Expected{}, "", err
		}
		return o.readExpected(ctx, job)
	}
	answer, err := o.expected(ctx, x.Expectation, sources[x.Source], &update)
	return answer, x.UID, err
}

// expected returns the answer about an expectation, with its URLs.
func (o Ops) expected(
	ctx context.Context, x expectations.Expectation, source expectations.Source, update *waits.Update,
) (api.Expected, error) {
	signer, err := expectations.LoadSigner(ctx, o.store)
	if err != nil {
		return api.Expected{}, err
	}
	answer := api.Expected{
		Expectation:    expectationOf(x),
		IdempotencyKey: x.IdempotencyKey(x.Try),
		Progress:       o.ProgressIn(ctx, update),
	}
	if source.URL != "" && !caller.Of(ctx).ReadOnly {
		separator := "?"
		if strings.Contains(source.URL, "?") {
			separator = "&"
		}
		answer.WebhookURL = source.URL + separator + expectations.WebhookParameter + "=" + signer.WebhookToken(x.Ticket())
	}
	if source.StatusURL != "" {
		answer.StatusURL = source.StatusURL + "/" + signer.StatusToken(x.UID, time.Now().Add(statusURLLasts))
	}
	return answer, nil
}

func (o Ops) readProgress(v store.View, uid string) (update waits.Update, err error) {
	found, err := progress.Read(v, o.waiters.Own(), uid)
	if err != nil {
		return update, err
	}
	p, exists := found[uid]
	if !exists {
		return update, notFound("the expectation has been withdrawn")
	}
	update.Progress = p
	update.Files, err = p.Files(v)
	return update, err
}

// Progress returns the progress of the expectation with a random id.
func (o Ops) Progress(ctx context.Context, uid string) (api.Progress, error) {
	update, err := read(ctx, o, func(v store.View) (waits.Update, error) { return o.readProgress(v, uid) })
	return o.ProgressIn(ctx, &update), err
}

// ProgressIn returns the progress in an update, and signs the links of its files.
func (o Ops) ProgressIn(ctx context.Context, update *waits.Update) api.Progress {
	return api.Progress{
		Status: api.JobStatus(update.Status),
		Final:  update.Final,
		Try:    update.Try,
		Step:   update.Step,
		Key:    update.Key,
		Files:  orEmpty(o.files.Sign(ctx, update.Files).Public()),
		Error:  update.Error,
	}
}
