package expect

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/units"
)

// alertBody has the fields of every alert, and the source of the job that this one is about.
type alertBody struct {
	Type    string    `json:"type"`
	Message string    `json:"message"`
	Count   int       `json:"count"`
	Keys    []string  `json:"keys"`
	At      time.Time `json:"at"`
	Source  string    `json:"source"`
}

// aboutExpectation has the fields of an alert that describe its job's expectation.
type aboutExpectation struct {
	ID             string            `json:"id"`
	Context        json.RawMessage   `json:"context"`
	Labels         map[string]string `json:"labels"`
	Try            int               `json:"try"`
	IdempotencyKey string            `json:"idempotency_key,omitempty"`
}

func about(x expectations.Expectation, try int) *aboutExpectation {
	return &aboutExpectation{
		ID: x.ID, Context: x.Context, Labels: x.Labels, Try: try, IdempotencyKey: x.IdempotencyKey(try),
	}
}

// overdueBody is the body of a job.overdue event.
type overdueBody struct {
	alertBody
	*aboutExpectation
}

// overdueAlert returns the event that says that x is overdue.
func overdueAlert(x expectations.Expectation, cause string) store.Event {
	return alertEvent(expectations.OverdueType, x.AlertKey(), x.Labels, overdueBody{
		alertBody: alertBody{
			Type: expectations.OverdueType,
			Message: fmt.Sprintf("The job %s of %s was expected within %s, and its event has not come. %s",
				x.ID, x.Source, units.Brief(x.Deadline.Sub(x.TriedAt())), cause),
			Count:  1,
			Keys:   []string{x.ID},
			At:     x.OverdueAt,
			Source: x.Source,
		},
		aboutExpectation: about(x, x.Try),
	})
}

func alertEvent(eventType, key string, labels map[string]string, body any) store.Event {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // The store has checked the context, which alone could fail.
	return store.Event{
		Source:      store.AlertSource,
		Key:         key,
		Type:        eventType,
		Origin:      store.Alert,
		Labels:      labels,
		ContentType: "application/json",
		Body:        text.Bytes(),
	}
}
