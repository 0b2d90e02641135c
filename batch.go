package hookonce

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
)

// maxMembers is how many events one delivery may hold. All of them share one commit.
const maxMembers = 10_000

// checkBatch checks a source that has [Source.Each].
func (r *deliveryReader) checkBatch(s Source, check checker) {
	if r.each == "" || strings.ContainsAny(r.each[:1], "./$") || strings.ContainsAny(r.each, "[]{},") ||
		strings.HasPrefix(r.each, "header:") || strings.HasSuffix(r.each, "#") || strings.HasSuffix(r.each, ".*") {
		check.addf("each", `%.60q is not the JSON path of a list; write one such as data.events, `+
			`or "@this" for the whole body`, s.Each)
	}
	readsMember := func(selector event.Selector) bool { return selector.Header == "" }
	if r.key != nil && !slices.ContainsFunc(r.key, readsMember) {
		check.addf("key", "with each, the key must come from the member, as body:id does: all members have the same headers")
	}
	if s.Reconcile != nil {
		check.addf("each", "a source that is reconciled cannot set each: what came both ways would be worked twice")
	}
}

// readBatch returns an event for each member of the list in d. An object in its place is
// a list of one. Any other body is not understood, so it is kept whole, with no key.
func (r *deliveryReader) readBatch(d Delivery, labels map[string]string) ([]store.Event, *refusal) {
	list := event.Fields(d.Header.Get("Content-Type"), d.Body).Get(r.each)
	// A path with # gathers from many places, and gives an empty list where it finds nothing.
	gatheredNothing := strings.Contains(r.each, "#") && !list.Get("0").Exists()
	switch {
	case list.IsObject() && r.each == "@this":
		return []store.Event{r.member(d, labels)}, nil // As it came, so that a form keeps its files.
	case list.IsObject():
		list = gjson.Parse("[" + list.Raw + "]")
	case !list.IsArray() || gatheredNothing:
		return []store.Event{r.event(d, Identity{}, labels)}, nil
	}
	var members []string
	list.ForEach(func(_, member gjson.Result) bool {
		members = append(members, member.Raw)
		return len(members) <= maxMembers
	})
	if len(members) > maxMembers {
		cause := fmt.Errorf("its list has over %d members; have the sender make smaller batches", maxMembers)
		return nil, &refusal{status: http.StatusRequestEntityTooLarge, cause: cause}
	}

	header := http.Header{}
	maps.Copy(header, d.Header)
	header.Set("Content-Type", "application/json")
	events := make([]store.Event, len(members))
	for i, text := range members {
		events[i] = r.member(Delivery{URL: d.URL, Header: header, Body: []byte(text)}, labels)
	}
	return events, nil
}

// member returns the event of one member of a batch.
func (r *deliveryReader) member(d Delivery, labels map[string]string) store.Event {
	id := r.identify(d)
	if r.key == nil {
		id.Key = event.HashKey(d.Body) // The provider's may be a header, which all members share.
	}
	return r.event(d, id, labels)
}
