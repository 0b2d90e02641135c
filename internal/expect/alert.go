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

// body is that of a job.overdue event. Its first fields are those of every alert.
type body struct {
	Type    string    `json:"type"`
	Message string    `json:"message"`
	Count   int       `json:"count"`
	Keys    []string  `json:"keys"`
	At      time.Time `json:"at"`

	Source  string            `json:"source"`
	ID      string            `json:"id"`
	Context json.RawMessage   `json:"context"`
	Labels  map[string]string `json:"labels"`
}

// alertFor returns the event that says that x is overdue.
func alertFor(x expectations.Expectation, cause string) store.Event {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body{ // The store has checked the context, which alone could fail.
		Type: expectations.OverdueType,
		Message: fmt.Sprintf("The job %s of %s was expected within %s, and its event has not come. %s",
			x.ID, x.Source, units.Brief(x.Deadline.Sub(x.CreatedAt)), cause),
		Count:   1,
		Keys:    []string{x.ID},
		At:      x.OverdueAt,
		Source:  x.Source,
		ID:      x.ID,
		Context: x.Context,
		Labels:  x.Labels,
	})
	return store.Event{
		Source:      store.AlertSource,
		Key:         x.AlertKey(),
		Type:        expectations.OverdueType,
		Origin:      store.Alert,
		Labels:      x.Labels,
		ContentType: "application/json",
		Body:        text.Bytes(),
	}
}
