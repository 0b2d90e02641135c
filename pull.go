package hookonce

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/pull"
)

// WorkHandler returns the routes by which workers take the tasks of steps that have
// the action of package pull. Mount it at "/api/v1/work/". It checks each step's
// tokens itself, and answers 503 unless [Inbox.Run] is running.
func (in *Inbox) WorkHandler() http.Handler {
	return pull.Handler(pull.Config{
		Admits:     in.admitsWorker,
		Dispatcher: in.runningDispatcher,
		Describe:   in.describeTask,
		Log:        in.log,
		Secrets:    in.secrets,
		SaveFile:   in.saveWorkersFile,
	})
}

func (in *Inbox) admitsWorker(q store.Queue, token string) bool {
	admits := in.current.Load().steps[q].Admits
	if admits == nil || !admits(token) {
		return false
	}
	in.secrets.Add(token) // The action keeps only a hash, and a worker's error may quote the token.
	return true
}

func (in *Inbox) runningDispatcher() *pull.Dispatcher {
	in.replacing.Lock()
	defer in.replacing.Unlock()
	if len(in.runners) == 0 {
		return nil
	}
	return in.runners[len(in.runners)-1].worker.Dispatcher()
}

func (in *Inbox) saveWorkersFile(ctx context.Context, t runs.Task, name string, content io.Reader, size int64) error {
	saver := in.current.Load().fileSavers[store.Queue{Flow: t.Flow, Step: t.Step}]
	if saver == nil {
		return pull.ErrSavesNoFiles
	}
	return saver.SaveFile(saved.WithAttempt(ctx, in.files.For(t)), in.attemptOf(t), name, content, size)
}

func (in *Inbox) describeTask(ctx context.Context, t runs.Task) (pull.Task, error) {
	a, err := in.attemptWithFiles(ctx, t)
	if err != nil {
		return pull.Task{}, err
	}
	envelope, err := a.envelope(fitsInTask)
	body := a.Event.Body
	if body == nil {
		body = []byte{} // So that it is "" and not null.
	}
	snap := in.current.Load()
	q := store.Queue{Flow: t.Flow, Step: t.Step}
	return pull.Task{
		Attempt:        a.Number,
		IdempotencyKey: a.IdempotencyKey,
		Timeout:        pull.Duration(max(snap.steps[q].Timeout, 0)),
		Envelope:       envelope,
		ContentType:    a.Event.ContentType,
		Body:           body,
		SavesFiles:     snap.fileSavers[q] != nil,
	}, err
}

// fitsInTask reports whether a body can stand as JSON in the answer to a claim. One that
// is nested almost to the limit would make all of that answer unreadable.
func fitsInTask(body []byte) bool {
	const tooShortToMatter = 10_000
	return event.IsCleanJSON(body) &&
		(len(body) < tooShortToMatter || json.Valid(slices.Concat([]byte("[[[["), body, []byte("]]]]"))))
}
