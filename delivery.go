package hookonce

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
)

// Events returns the events that an inbox would make of d, without checking its signature
// or storing anything. A handshake has none.
func (s Source) Events(d Delivery) ([]Event, error) {
	if s.Provider == nil {
		return nil, errors.New("the source has no provider")
	}
	check := newChecker()
	reader := s.compileReader(s.Provider.Profile(), check.inSource(s.Name))
	if err := check.err(); err != nil {
		return nil, err
	}
	stored, _, refused := reader.read(d)
	if refused != nil {
		return nil, refused.cause
	}
	events := make([]Event, len(stored))
	for i, e := range stored {
		events[i] = eventOf(e)
	}
	return events, nil
}

// A deliveryReader turns one source's verified deliveries into events.
type deliveryReader struct {
	source          string
	provider        Provider
	key, eventType  event.Selectors // Nil if the provider's choice stands.
	each            string          // The path of the list of events, if a delivery has several.
	headers         []string        // Those that are stored.
	secretParameter string
}

func (s Source) compileReader(profile Profile, check checker) deliveryReader {
	r := deliveryReader{
		source:          s.Name,
		provider:        s.Provider,
		each:            event.BodyPath(s.Each),
		headers:         profile.Headers,
		secretParameter: profile.SecretParameter,
	}
	var err error
	r.key, err = event.ParseSelectors(s.Key)
	check.add("key", err)
	r.eventType, err = event.ParseSelectors(s.Type)
	check.add("type", err)
	if s.Each != "" {
		r.checkBatch(s, check)
	}
	return r
}

// checkHeaders returns an error if a header that holds the key or type has several values.
func (r *deliveryReader) checkHeaders(h http.Header) error {
	return cmp.Or(r.key.CheckHeaders(h), r.eventType.CheckHeaders(h))
}

// read returns the events of d as they are stored. If there are none, reply is the answer.
func (r *deliveryReader) read(d Delivery) (events []store.Event, reply []byte, refused *refusal) {
	var query string
	if d.URL != nil {
		query = d.URL.RawQuery
	}
	if r.secretParameter != "" {
		query, d.Body = hideParameter(r.secretParameter, query, d.Body)
	}
	_, query = cutParameter(query, expectations.WebhookParameter)
	labels, err := parseLabels(query)
	if err != nil {
		return nil, nil, &refusal{status: http.StatusRequestURITooLong, cause: err}
	}
	id := r.identify(d)
	if id.Reply != nil {
		return nil, id.Reply, nil
	}
	if r.each != "" {
		events, refused = r.readBatch(d, labels)
		return events, nil, refused
	}
	return []store.Event{r.event(d, id, labels)}, nil, nil
}

// identify asks the provider, and then the source, what d is.
func (r *deliveryReader) identify(d Delivery) Identity {
	id := r.provider.Identify(d)
	if r.key != nil {
		id.Key = r.key.Key(d.Header, d.Body)
	}
	if r.eventType != nil {
		id.Type = r.eventType.Type(d.Header, d.Body)
	}
	return id
}

// event returns d as it is stored.
func (r *deliveryReader) event(d Delivery, id Identity, labels map[string]string) store.Event {
	e := store.Event{
		Source:      r.source,
		Type:        storableType(id.Type),
		Origin:      store.Webhook,
		Labels:      labels,
		ContentType: headerText(d.Header.Get("Content-Type")),
		Body:        d.Body,
	}
	if id.Key != "" {
		e.Key = event.Key(id.Key)
	} else {
		e.Key = event.BodyKey(d.Body)
	}
	for _, name := range r.headers {
		if value := d.Header.Get(name); value != "" {
			if e.Headers == nil {
				e.Headers = map[string]string{}
			}
			e.Headers[http.CanonicalHeaderKey(name)] = headerText(value)
		}
	}
	return e
}
