package views

import (
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/files"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// maxAttempts is how many of an event's attempts are shown: the latest.
const maxAttempts = 1000

// An EventDetail is all that is known of an event, except its bodies.
type EventDetail struct {
	EventSummary
	// HasBody is false for an imported key, and once retention has removed the body.
	HasBody     bool
	SizeBytes   int64
	ContentType string
	Headers     map[string]string
	Attempts    []AttemptSummary
	// Expectation is that of the event's job, if it has one.
	Expectation *expectations.Expectation
	Files       files.Listing
}

// An AttemptSummary is one try of one step.
type AttemptSummary struct {
	Flow       string
	Step       string
	Number     int
	Outcome    runs.AttemptOutcome
	StartedAt  time.Time
	DurationMS float64
	Error      string
	// Worker names the worker that made an attempt at a pulled step.
	Worker string
}

// Duration returns how long the attempt took, to a precision that people can read.
func (a AttemptSummary) Duration() time.Duration {
	d := time.Duration(a.DurationMS * float64(time.Millisecond))
	if d < time.Millisecond {
		return d.Round(time.Microsecond)
	}
	return d.Round(time.Millisecond)
}

// Detail returns all that is known of the event with an id, except its bodies.
func Detail(v store.View, id int64) (EventDetail, error) {
	summaries, err := Events(v, []int64{id})
	if err != nil {
		return EventDetail{}, err
	}
	d := EventDetail{EventSummary: summaries[0]}
	history, err := v.History()
	if err != nil {
		return d, err
	}
	for i := range d.Runs {
		run := &d.Runs[i]
		var outputs store.Outputs
		_, err := store.Get(v, `SELECT outputs FROM runs WHERE event_id = ? AND flow = ?`,
			[]any{id, run.Flow}, store.JSON(&outputs))
		if err != nil {
			return d, err
		}
		steps := history.Steps(run.Flow)
		run.Outputs = store.Outputs{}
		for step, output := range outputs {
			run.Outputs[steps.Present(step)] = output
		}
	}
	d.HasBody, err = store.Get(v, `SELECT length(body), content_type, headers FROM bodies WHERE event_id = ?`,
		[]any{id}, &d.SizeBytes, &d.ContentType, store.JSON(&d.Headers))
	if err != nil {
		return d, err
	}
	ref := store.Ref{ID: id, Name: store.Name{Source: d.Source, Key: d.Key}}
	if d.Expectation, err = expectations.OfEvent(v, ref); err != nil {
		return d, err
	}
	if d.Files, err = files.List(v, id); err != nil {
		return d, err
	}
	d.Attempts, err = readAttempts(v, id)
	for i, a := range d.Attempts {
		d.Attempts[i].Step = history.Steps(a.Flow).Present(a.Step)
	}
	return d, err
}

// readAttempts returns an event's latest attempts, oldest first.
func readAttempts(v store.View, id int64) ([]AttemptSummary, error) {
	attempts := []AttemptSummary{}
	err := v.Query(`SELECT flow, step, number, outcome, started_at, duration, error, worker FROM attempts
		WHERE event_id = ? ORDER BY started_at DESC, token DESC LIMIT ?`, []any{id, maxAttempts}, func(row store.Row) error {
		var a AttemptSummary
		var nanoseconds int64
		err := row.Scan(&a.Flow, &a.Step, &a.Number, &a.Outcome, store.Time(&a.StartedAt), &nanoseconds, &a.Error, &a.Worker)
		a.DurationMS = float64(nanoseconds) / float64(time.Millisecond)
		if a.Outcome == "" {
			a.Outcome = outcomeInFormat1(a.Error)
		}
		attempts = append(attempts, a)
		return err
	})
	slices.Reverse(attempts)
	return attempts, err
}

// outcomeInFormat1 returns the outcome of an attempt in a store of format 1, which recorded only its error.
func outcomeInFormat1(errorText string) runs.AttemptOutcome {
	switch {
	case errorText == "":
		return runs.AttemptDone
	case strings.HasPrefix(errorText, "cut off: "):
		return runs.AttemptCutOff
	default:
		return runs.AttemptFailed
	}
}

// Event returns the event with an id as a step would get it, and reports false if it has no body.
func Event(v store.View, id int64) (e store.Event, hasBody bool, err error) {
	err = eachEvent(v, []int64{id}, `b.body`, func(_ int64, found *store.Event) {
		e = *found
		hasBody = true
	})
	return e, hasBody, err
}

// EventsFor calls each for those of the events that have a body, in one round trip.
// The body itself is read only if the flow looks into it, to match or to find a group.
func EventsFor(v store.View, f routing.Flow, ids []int64, each func(id int64, e *store.Event)) error {
	if len(f.Match) == 0 && len(f.Serial) == 0 {
		return eachEvent(v, ids, `NULL`, each)
	}
	return eachEvent(v, ids, `b.body`, each)
}

func eachEvent(v store.View, ids []int64, bodyColumn string, each func(id int64, e *store.Event)) error {
	if len(ids) == 0 {
		return nil
	}
	in, args := store.InList(ids)
	query := `SELECT e.id, e.source, e.key, e.type, e.origin, e.labels, e.received_at, b.content_type, b.headers, ` +
		bodyColumn + ` FROM events e JOIN bodies b ON b.event_id = e.id WHERE e.id ` + in
	return v.Query(query, args, func(row store.Row) error {
		var id int64
		var e store.Event
		err := row.Scan(&id, store.SourceInto(&e.Source), &e.Key, &e.Type, &e.Origin, store.JSON(&e.Labels),
			store.Time(&e.ReceivedAt), &e.ContentType, store.JSON(&e.Headers), &e.Body)
		if err == nil {
			each(id, &e)
		}
		return err
	})
}

// ConflictBody returns the body of an event's conflict of a type, and reports false if there is none.
func ConflictBody(v store.View, id int64, eventType string) (body []byte, found bool, err error) {
	found, err = store.Get(v, `SELECT body FROM conflicts WHERE event_id = ? AND type = ? AND body IS NOT NULL`,
		[]any{id, safetext.Storable(eventType)}, &body)
	return body, found, err
}

// ConflictsWithBodies returns the types of an event's conflicts whose bodies retention has left.
func ConflictsWithBodies(v store.View, event int64) ([]string, error) {
	return store.SelectColumn[string](v, `SELECT type FROM conflicts WHERE event_id = ? AND body IS NOT NULL`, event)
}
