package hookonce

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/hookonce/hookonce/internal/event"
)

// An Envelope is an event with what its steps have made so far, as [Attempt.Envelope] writes it.
type Envelope struct {
	Source     string            `json:"source"`
	Key        string            `json:"key"`
	Type       string            `json:"type"`
	Labels     map[string]string `json:"labels"`
	Headers    map[string]string `json:"headers,omitempty"`
	ReceivedAt time.Time         `json:"received_at"`
	// Body is the body if that is clean JSON, or the fields of a form.
	Body json.RawMessage `json:"body,omitempty"`
	// BodyBase64 is the exact bytes of a body that is not clean JSON.
	BodyBase64 *[]byte `json:"body_base64,omitempty"`
	// Steps holds the output of each earlier step, by name.
	Steps map[string]json.RawMessage `json:"steps"`
	Files []File                     `json:"files,omitempty"`
	// Expectation is that of the job, if it has one.
	Expectation ExpectedJob `json:"expectation,omitzero"`
}

// Envelope returns the event and the outputs of earlier steps as one line of
// JSON, with the fields source, key, type, labels, received_at, body and steps,
// headers if the provider keeps any, files if steps have saved any, and expectation if the job has one.
// A body that is not clean JSON stands in body_base64 instead; if it is a form, body holds its fields too.
func (a *Attempt) Envelope() ([]byte, error) { return a.envelope(event.IsCleanJSON) }

// envelope has in its body only what canEmbed.
func (a *Attempt) envelope(canEmbed func([]byte) bool) ([]byte, error) {
	e := a.Event
	v := Envelope{
		Source:      e.Source,
		Key:         e.Key,
		Type:        e.Type,
		Labels:      orEmpty(e.Labels),
		Headers:     e.Headers,
		ReceivedAt:  e.ReceivedAt,
		Steps:       orEmpty(a.Outputs),
		Files:       a.Files,
		Expectation: a.Expectation,
	}
	if canEmbed(e.Body) {
		v.Body = e.Body
	} else {
		if form := event.Fields(e.ContentType, e.Body); event.ParseJSON(e.Body) == nil && canEmbed(form) {
			v.Body = json.RawMessage(form)
		}
		body := append([]byte{}, e.Body...) // Never nil, so that an empty body is "" and not null.
		v.BodyBase64 = &body
	}
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false) // Leave the & of a URL as it is, for scripts that grep.
	err := encoder.Encode(v)
	return line.Bytes(), err
}

func orEmpty[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}
	return m
}
