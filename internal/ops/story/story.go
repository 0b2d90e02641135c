// Package story puts what is known of an event in the order in which it happened.
// The API, the console and the command "events show" all give this one timeline.
package story

import (
	"fmt"
	"slices"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/units"
)

// An entry has a time to be sorted by, even if the true one is not known.
type entry struct {
	api.Entry
	sortAt time.Time
}

func timed(e api.Entry) entry { return entry{Entry: e, sortAt: e.At} }

func sortByTime(entries []entry) {
	slices.SortStableFunc(entries, func(a, b entry) int { return a.sortAt.Compare(b.sortAt) })
}

// arrivals has the entry for each way in which an event can come.
var arrivals = map[api.Origin]api.Entry{
	api.OriginWebhook:   {Title: "Delivered", Note: "verified and stored"},
	api.OriginReconcile: {Title: "Fetched from the provider", Note: "no webhook had come"},
	api.OriginImport:    {Title: "Imported", Note: "a key alone, which starts no work"},
	api.OriginAlert:     {Title: "Raised as an alert"},
	api.OriginApp:       {Title: "Published", Note: "by the application"},
}

// Timeline returns all that has happened to an event, oldest first.
func Timeline(s api.Story) []api.Entry {
	arrival := arrivals[s.Origin]
	arrival.Kind = api.EntryArrival
	arrival.At = s.ReceivedAt

	var timeline []api.Entry
	later := repeatEntries(s)
	for _, run := range s.Runs {
		for _, p := range passesOf(s, run) {
			later = append(later, p.entries()...)
		}
	}
	for _, e := range OfExpectation(s.Expectation) {
		if e.At.After(arrival.At) {
			later = append(later, timed(e))
		} else {
			timeline = append(timeline, e)
		}
	}
	if !s.ErasedAt.IsZero() {
		erased := api.Entry{Kind: api.EntryErased, At: s.ErasedAt, Title: "Erased", Note: "its key, type and times are kept"}
		later = append(later, timed(erased))
	}
	sortByTime(later)

	timeline = append(timeline, arrival)
	for _, e := range later {
		timeline = appendFolding(timeline, e.Entry)
	}
	return timeline
}

// appendFolding adds an entry. A failure replaces the entry before it, if that is just like it.
func appendFolding(timeline []api.Entry, e api.Entry) []api.Entry {
	last := &timeline[len(timeline)-1]
	if e.Error == "" || e.Error != last.Error || e.Title != last.Title {
		return append(timeline, e)
	}
	e.Repeats = last.Repeats + 1
	*last = e
	return timeline
}

// OfExpectation returns the timeline of an expectation, which may be nil.
func OfExpectation(x *api.Expectation) []api.Entry {
	if x == nil {
		return nil
	}
	expected := api.Entry{Kind: api.EntryExpected, At: x.CreatedAt, Title: "Expected"}
	if x.OwnID {
		expected.Title += " as " + x.ID
	}
	if string(x.Context) != "{}" {
		expected.Output = x.Context
	}
	entries := []api.Entry{expected}
	if !x.ReopenedAt.IsZero() {
		entries = append(entries, api.Entry{Kind: api.EntryExpected, At: x.ReopenedAt, Title: "Expected again"})
	}
	latest := &entries[len(entries)-1]
	latest.Note = "within " + units.Brief(x.Deadline.Sub(latest.At))
	if x.OverdueAt.IsZero() {
		return entries
	}
	overdue := api.Entry{Kind: api.EntryWaiting, At: x.OverdueAt, Title: "Overdue", Note: "its event had not come"}
	return append(entries, overdue)
}

// repeatEntries returns one entry for all of an event's duplicates, and one for each of its conflicts.
func repeatEntries(s api.Story) []entry {
	// Duplicates are only counted. The one time that is kept is of the last delivery, which may be a conflict.
	duplicates := api.Entry{Kind: api.EntryDuplicate, At: s.LastDeliveryAt, Note: "acknowledged, and started nothing"}
	count := s.Deliveries
	if s.Origin == api.OriginWebhook {
		count-- // The first delivery made the event.
	}
	var conflicts []entry
	for _, c := range s.Conflicts {
		count -= c.Deliveries
		if c.Deliveries > 1 || c.Deliveries == 1 && c.ReceivedAt.Equal(s.LastDeliveryAt) {
			duplicates.AtLatest = true
		}
		conflicts = append(conflicts, timed(conflictEntry(s, c)))
	}
	if count <= 0 {
		return conflicts
	}
	duplicates.Title = units.Count(count, "duplicate")
	return append([]entry{timed(duplicates)}, conflicts...)
}

func conflictEntry(s api.Story, c api.Conflict) api.Entry {
	e := api.Entry{
		Kind:  api.EntryConflict,
		At:    c.ReceivedAt,
		Title: fmt.Sprintf("Conflict: the key came again as %q", c.Type),
		Note:  "started nothing",
	}
	if c.Deliveries == 0 {
		e.Title = fmt.Sprintf("Stored as %q", c.Type)
		e.Note = "a refresh has replaced that"
	}
	if slices.Contains(s.ConflictBodies, c.Type) {
		e.Conflict = &c.Type
	}
	return e
}
