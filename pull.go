package hookonce

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/hookonce/hookonce/internal/event"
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

func (in *Inbox) describeTask(t runs.Task) (pull.Task, error) {
	a := in.attemptOf(t)
	envelope, err := a.envelope(fitsInTask)
	body := a.Event.Body
	if body == nil {
		body = []byte{} // So that it is "" and not null.
	}
	step := in.current.Load().steps[store.Queue{Flow: t.Flow, Step: t.Step}]
	return pull.Task{
		Attempt:        a.Number,
		IdempotencyKey: a.IdempotencyKey,
		Timeout:        pull.Duration(max(step.Timeout, 0)),
		Envelope:       envelope,
		ContentType:    a.Event.ContentType,
		Body:           body,
	}, err
}

// fitsInTask reports whether a body can stand as JSON in the answer to a claim. One that
// is nested almost to the limit would make all of that answer unreadable.
func fitsInTask(body []byte) bool {
	const tooShortToMatter = 10_000
	return event.IsCleanJSON(body) &&
		(len(body) < tooShortToMatter || json.Valid(slices.Concat([]byte("[[[["), body, []byte("]]]]"))))
}
