package fakeapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
)

// Stripe is the events API of one account.
type Stripe struct {
	*Server
	events []stripeEvent // Newest first.
}

type stripeEvent struct {
	ID         string          `json:"id"`
	Object     string          `json:"object"`
	APIVersion string          `json:"api_version"`
	Created    int64           `json:"created"`
	Type       string          `json:"type"`
	Data       json.RawMessage `json:"data"`
}

type stripeList struct {
	Object  string        `json:"object"`
	URL     string        `json:"url"`
	HasMore bool          `json:"has_more"`
	Data    []stripeEvent `json:"data"`
}

func (e stripeEvent) time() time.Time { return time.Unix(e.Created, 0) }

func stripeError(code, message string) any {
	return map[string]map[string]string{"error": {"type": "invalid_request_error", "code": code, "message": message}}
}

// NewStripe starts a fake with no events. It stops when the test ends.
func NewStripe(t testing.TB) *Stripe {
	s := &Stripe{Server: start(t, "sk_test_fake", func(message string) any { return stripeError("", message) })}
	parameters := []string{"limit", "created[gte]", "starting_after", "ending_before"}
	s.route("/v1/events", s.list, append(parameters, typeParameters()...)...)
	s.route("/v1/events/{id}", s.retrieve)
	return s
}

// typeParameters returns the ways to write a member of the list "types".
func typeParameters() []string {
	names := []string{"types[]"}
	for i := range 20 {
		names = append(names, fmt.Sprintf("types[%d]", i))
	}
	return names
}

// Add adds an event, and returns its webhook, which is neither signed nor sent.
func (s *Stripe) Add(id, eventType string, created time.Time) hookonce.Delivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := stripeEvent{
		ID:         id,
		Object:     "event",
		APIVersion: "2025-09-30.clover",
		Created:    created.Unix(),
		Type:       eventType,
		Data:       json.RawMessage(`{"object":{"id":"in_1","object":"invoice","customer":"cus_1"}}`),
	}
	s.events = insert(s.events, e, stripeEvent.time)
	return hookonce.Delivery{Header: http.Header{"Content-Type": {"application/json"}}, Body: encode(e)}
}

func (s *Stripe) remembered() []stripeEvent {
	isForgotten := func(e stripeEvent) bool { return s.now().Sub(e.time()) > 30*24*time.Hour }
	return slices.DeleteFunc(slices.Clone(s.events), isForgotten)
}

func (s *Stripe) list(w http.ResponseWriter, r *http.Request) {
	size, sizeOK := pageSize(r, "limit", 10)
	since, err := strconv.ParseUint(cmp.Or(r.FormValue("created[gte]"), "0"), 10, 63)
	var types []string
	for _, name := range typeParameters() {
		types = append(types, r.URL.Query()[name]...)
	}
	after := r.FormValue("starting_after")
	before := r.FormValue("ending_before")
	if !sizeOK || err != nil || len(types) > 20 || after != "" && before != "" {
		s.reject(w, r, "a parameter is wrong")
		return
	}

	events := s.remembered()
	if cursor := after + before; cursor != "" {
		at := slices.IndexFunc(events, func(e stripeEvent) bool { return e.ID == cursor })
		switch {
		case at < 0:
			s.reject(w, r, "the cursor names no event")
			return
		case after != "":
			events = events[at+1:]
		default:
			events = events[:at]
		}
	}
	matching := []stripeEvent{}
	for _, e := range events {
		if e.Created >= int64(since) && (types == nil || slices.Contains(types, e.Type)) {
			matching = append(matching, e)
		}
	}
	// A page is newest first whichever way the list is read, and lies next to the cursor.
	page := matching[:min(size, len(matching))]
	if before != "" {
		page = matching[len(matching)-len(page):]
	}
	reply(w, http.StatusOK, stripeList{Object: "list", URL: "/v1/events", HasMore: len(matching) > size, Data: page})
}

func (s *Stripe) retrieve(w http.ResponseWriter, r *http.Request) {
	for _, e := range s.remembered() {
		if e.ID == r.PathValue("id") {
			reply(w, http.StatusOK, e)
			return
		}
	}
	reply(w, http.StatusNotFound, stripeError("resource_missing", "No such event"))
}
