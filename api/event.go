package api

import (
	"encoding/json"
	"time"
)

// An Event is the first accepted delivery of a key, with its runs and conflicts.
type Event struct {
	Source     string    `json:"source"`
	Key        string    `json:"key"`
	Type       string    `json:"type"`
	Origin     Origin    `json:"origin"`
	ReceivedAt time.Time `json:"received_at"`
	// Deliveries counts the key's webhooks: the first, its duplicates and its conflicts.
	Deliveries     int               `json:"deliveries"`
	LastDeliveryAt time.Time         `json:"last_delivery_at,omitzero"`
	ErasedAt       time.Time         `json:"erased_at,omitzero"`
	Labels         map[string]string `json:"labels"`
	Runs           []Run             `json:"runs"`
	Conflicts      []Conflict        `json:"conflicts"`
}

// An Origin says how an event came in.
type Origin string

// The origins.
const (
	OriginWebhook   Origin = "webhook"
	OriginReconcile Origin = "reconcile" // The reconciler fetched it from the provider.
	OriginImport    Origin = "import"    // It is a key alone, with no type and no body.
	OriginAlert     Origin = "alert"
	OriginApp       Origin = "app" // The application published it.
)

// A Conflict is a later delivery of an event's key with another type.
type Conflict struct {
	Type       string    `json:"type"`
	ReceivedAt time.Time `json:"received_at"`
	Deliveries int       `json:"deliveries"`
}

// An EventPage is one page of a list of events.
type EventPage struct {
	Events []Event `json:"events"`
	// NextCursor asks for the next page, and is empty on the last. In a large store, or with the filter
	// match, a page that is not the last may be short or empty.
	NextCursor string `json:"next_cursor,omitempty"`
}

// MaxWait is the longest that one request may wait for an event.
const MaxWait = 5 * time.Minute

// An EventRequest asks for one event.
type EventRequest struct {
	// Source may be left open if only one source has the key.
	Source string `json:"source" api:"any"`
	// Key is the event's key, or the provider's id of the expected job that the event has met.
	Key string `json:"key"`
	// Wait, of up to 5 minutes, delays the answer until the event exists and none of its runs is waiting or
	// running. When the time is up, or the server stops, the answer is the event as it is, or that it is not found.
	Wait time.Duration `json:"wait,omitempty"`
	// Flow names the only run to wait for.
	Flow string `json:"flow,omitempty"`
}

// An EventDetail is an event with its attempts and the outputs of its runs.
type EventDetail struct {
	Event
	// HasBody is false for an imported key, and once the body has been erased or retention has removed it.
	HasBody     bool              `json:"has_body"`
	SizeBytes   int64             `json:"size_bytes"`
	ContentType string            `json:"content_type,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
	// Attempts holds the latest 1,000, oldest first.
	Attempts []Attempt `json:"attempts"`
	// Expectation is that of the event's job, if it has one.
	Expectation *Expectation `json:"expectation,omitempty"`
	// Files holds the files that steps have saved, step by step. Their links, and those in the outputs, are fresh.
	Files []File `json:"files"`
}

// A BodyRequest asks for a body.
type BodyRequest struct {
	// Source may be left open if only one source has the key.
	Source string `json:"source" api:"any"`
	Key    string `json:"key"`
	// Conflict asks instead for the body of the event's conflict of this type.
	Conflict *string `json:"conflict,omitempty" api:"empty"`
}

// An InputRequest asks for an event as its steps get it.
type InputRequest struct {
	// Source may be left open if only one source has the key.
	Source string `json:"source" api:"any"`
	Key    string `json:"key"`
}

// An Input is an event as its steps get it.
type Input struct {
	EventName
	Type        string            `json:"type"`
	Origin      Origin            `json:"origin"`
	ReceivedAt  time.Time         `json:"received_at"`
	Labels      map[string]string `json:"labels,omitempty"`
	ContentType string            `json:"content_type,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
	// Body is the exact bytes.
	Body []byte `json:"body_base64,omitempty"`
}

// A StoryRequest asks for the story of an event.
type StoryRequest struct {
	// Source may be left open if only one source has the key.
	Source string `json:"source" api:"any"`
	Key    string `json:"key"`
}

// A Story is all that is known of one event, read at one moment.
type Story struct {
	EventDetail
	// Body is the exact bytes, if the event still has them.
	Body []byte `json:"body_base64,omitempty"`
	// Timeline holds all that has happened to the event, oldest first.
	Timeline []Entry `json:"timeline"`
	// About names the job that an alert such as job.overdue is about, by its key or its expectation's id.
	About *EventName `json:"about,omitempty"`
	// History holds the latest 200 changes to the event's runs, oldest first.
	History []PastChange `json:"history"`
	// ConflictBodies holds the types of the conflicts that still have a body.
	ConflictBodies []string `json:"conflict_bodies"`
	// UntriedFlows names the flows that match the event and have not run for it.
	UntriedFlows []string `json:"untried_flows"`
	// Versions holds a text for the run of each flow, which changes whenever the run is tried or changed.
	Versions map[string]string `json:"versions"`
	Pauses   []Pause           `json:"pauses"`
	Cluster  Cluster           `json:"cluster"`
}

// A ReceivedRequest names some keys of a source.
type ReceivedRequest struct {
	Source string   `json:"source"             api:"required"`
	Keys   []string `json:"keys"   query:"key" api:"required"`
}

// Received is the answer to a ReceivedRequest.
type Received struct {
	// At holds, for each of the keys that the source has, when it was first received.
	At map[string]time.Time `json:"at"`
}

// A PublishRequest is one of the application's own events.
type PublishRequest struct {
	// Source names a source of the provider app.
	Source string `json:"source" api:"required"`
	Key    string `json:"key"    api:"required"`
	Type   string `json:"type"   api:"required"`
	// Body is any JSON, and is kept as it is written. The default is {}.
	Body   json.RawMessage   `json:"body,omitempty"   api:"empty"`
	Labels map[string]string `json:"labels,omitempty" api:"empty"`
}

// Published says that an event is on disk.
type Published struct {
	Source string `json:"source"`
	// Key is the key as it is stored.
	Key string `json:"key"`
	// Fresh is false if the key was known already, and no work was started.
	Fresh bool `json:"fresh"`
}
