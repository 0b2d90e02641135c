package store

import (
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/safetext"
)

// maxAttempts is how many of an event's attempts are shown: the latest.
const maxAttempts = 1000

// An EventDetail is all that is known of an event, but for its bodies.
type EventDetail struct {
	EventSummary
	// HasBody is false for an imported key, and once retention has removed the body.
	HasBody     bool              `json:"has_body"`
	SizeBytes   int64             `json:"size_bytes"`
	ContentType string            `json:"content_type,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
	Attempts    []AttemptSummary  `json:"attempts"`
	// Expectation is that of the event's job, if it has one.
	Expectation *Expectation `json:"expectation,omitempty"`
}

// An AttemptSummary is one try of one step.
type AttemptSummary struct {
	Flow       string         `json:"flow"`
	Step       string         `json:"step"`
	Number     int            `json:"number"`
	Outcome    AttemptOutcome `json:"outcome"`
	StartedAt  time.Time      `json:"started_at"`
	DurationMS float64        `json:"duration_ms"`
	Error      string         `json:"error,omitempty"`
	// Worker names the worker that made an attempt at a pulled step.
	Worker string `json:"worker,omitempty"`
}

// Duration returns how long the attempt took, to a precision that people can read.
func (a AttemptSummary) Duration() time.Duration {
	d := time.Duration(a.DurationMS * float64(time.Millisecond))
	if d < time.Millisecond {
		return d.Round(time.Microsecond)
	}
	return d.Round(time.Millisecond)
}

// Detail returns all that is known of the event with an id, but for its bodies.
func (v View) Detail(id int64) (EventDetail, error) {
	events, err := v.Events([]int64{id})
	if err != nil {
		return EventDetail{}, err
	}
	d := EventDetail{EventSummary: events[0]}
	history, err := v.renames()
	if err != nil {
		return d, err
	}
	for i := range d.Runs {
		run := &d.Runs[i]
		var outputs Outputs
		_, err := Get(v.tx, `SELECT outputs FROM runs WHERE event_id = ? AND flow = ?`, []any{id, run.Flow}, JSON(&outputs))
		if err != nil {
			return d, err
		}
		steps := history.Steps(run.Flow)
		run.Outputs = Outputs{}
		for step, output := range outputs {
			run.Outputs[steps.Present(step)] = output
		}
	}
	d.HasBody, err = Get(v.tx, `SELECT length(body), content_type, headers FROM bodies WHERE event_id = ?`,
		[]any{id}, &d.SizeBytes, &d.ContentType, JSON(&d.Headers))
	if err != nil {
		return d, err
	}
	if d.Expectation, err = v.ExpectationOf(Name{Source: d.Source, Key: d.Key}); err != nil {
		return d, err
	}
	d.Attempts, err = v.attempts(id)
	for i, a := range d.Attempts {
		d.Attempts[i].Step = history.Steps(a.Flow).Present(a.Step)
	}
	return d, err
}

// attempts returns an event's latest attempts, oldest first.
func (v View) attempts(id int64) ([]AttemptSummary, error) {
	attempts := []AttemptSummary{}
	err := v.tx.Query(`SELECT flow, step, number, outcome, started_at, duration, error, worker FROM attempts
		WHERE event_id = ? ORDER BY started_at DESC, token DESC LIMIT ?`, []any{id, maxAttempts}, func(row Row) error {
		var a AttemptSummary
		var nanoseconds int64
		err := row.Scan(&a.Flow, &a.Step, &a.Number, &a.Outcome, Time(&a.StartedAt), &nanoseconds, &a.Error, &a.Worker)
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

// outcomeInFormat1 tells how an attempt ended that was recorded with only its error.
func outcomeInFormat1(errorText string) AttemptOutcome {
	switch {
	case errorText == "":
		return AttemptDone
	case strings.HasPrefix(errorText, "cut off: "):
		return AttemptCutOff
	default:
		return AttemptFailed
	}
}

// Event returns the event with an id as a step would get it, and reports false if it has no body.
func (v View) Event(id int64) (e Event, hasBody bool, err error) {
	err = v.eachEvent([]int64{id}, `b.body`, func(_ int64, found *Event) {
		e = *found
		hasBody = true
	})
	return e, hasBody, err
}

// EventsFor calls each for those of the events that have a body, in one round trip.
// The body itself is read only if the flow looks into it, to match or to find a group.
func (v View) EventsFor(f Flow, ids []int64, each func(id int64, e *Event)) error {
	if len(f.Match) == 0 && len(f.Serial) == 0 {
		return v.eachEvent(ids, `NULL`, each)
	}
	return v.eachEvent(ids, `b.body`, each)
}

func (v View) eachEvent(ids []int64, bodyColumn string, each func(id int64, e *Event)) error {
	if len(ids) == 0 {
		return nil
	}
	in, args := inList(ids)
	query := `SELECT e.id, e.source, e.key, e.type, e.origin, e.labels, e.received_at, b.content_type, b.headers, ` +
		bodyColumn + ` FROM events e JOIN bodies b ON b.event_id = e.id WHERE e.id ` + in
	return v.tx.Query(query, args, func(row Row) error {
		var id int64
		var e Event
		err := row.Scan(&id, SourceInto(&e.Source), &e.Key, &e.Type, &e.Origin, JSON(&e.Labels), Time(&e.ReceivedAt),
			&e.ContentType, JSON(&e.Headers), &e.Body)
		if err == nil {
			each(id, &e)
		}
		return err
	})
}

// ConflictBody returns the body of an event's conflict of a type, and reports false if there is none.
func (v View) ConflictBody(id int64, eventType string) (body []byte, found bool, err error) {
	found, err = Get(v.tx, `SELECT body FROM conflicts WHERE event_id = ? AND type = ? AND body IS NOT NULL`,
		[]any{id, safetext.Storable(eventType)}, &body)
	return body, found, err
}
