package console

import (
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/units"
)

// A timelineEntry is one thing that happened to a job.
type timelineEntry struct {
	At     time.Time
	Timing timing
	Kind   string // Its CSS class.
	Title  string
	Note   string
	Error  string
	// Repeats counts the failures just like it that came straight before it.
	Repeats int
	Body    string // The address of a conflict's body.

	Output     []byte
	OutputLink string
	Files      []savedFile

	step string
}

// A timing says how well an entry's time is known.
type timing string

const (
	exact   timing = ""
	atMost  timing = "by"
	untimed timing = "untimed" // Only its place is known.
)

// arrivals has the entry for each way in which an event can come.
var arrivals = map[api.Origin]timelineEntry{
	api.OriginWebhook:   {Title: "Delivered", Note: "verified and stored"},
	api.OriginReconcile: {Title: "Fetched from the provider", Note: "no webhook had come"},
	api.OriginImport:    {Title: "Imported", Note: "a key alone, which starts no work"},
	api.OriginAlert:     {Title: "Raised as an alert"},
	api.OriginApp:       {Title: "Published", Note: "by the application"},
}

// timelineOf returns all that has happened to a job, oldest first.
func timelineOf(s api.Story, files []savedFile) []timelineEntry {
	arrival := arrivals[s.Origin]
	arrival.At = s.ReceivedAt
	arrival.Kind = "arrival"

	later := repeatEntries(s)
	for _, run := range s.Runs {
		for _, p := range passesOf(s, run) {
			later = append(later, p.entries(files)...)
		}
	}
	var earlier []timelineEntry
	for _, entry := range expectationEntries(s.Expectation) {
		if entry.At.After(arrival.At) {
			later = append(later, entry)
		} else {
			earlier = append(earlier, entry)
		}
	}
	slices.SortStableFunc(later, func(a, b timelineEntry) int { return a.At.Compare(b.At) })
	return slices.Concat(earlier, []timelineEntry{arrival}, foldFailures(later))
}

func expectationEntries(x *api.Expectation) []timelineEntry {
	if x == nil {
		return nil
	}
	within := units.Brief(x.Deadline.Sub(x.CreatedAt))
	expected := timelineEntry{At: x.CreatedAt, Kind: "expected", Title: "Expected", Note: "within " + within}
	if string(x.Context) != "{}" {
		expected.Output = x.Context
	}
	if x.OverdueAt.IsZero() {
		return []timelineEntry{expected}
	}
	return []timelineEntry{expected, {At: x.OverdueAt, Kind: "waiting", Title: "Overdue", Note: "its event had not come"}}
}

// repeatEntries returns one entry for all of an event's duplicates, and one for each of its conflicts.
func repeatEntries(s api.Story) []timelineEntry {
	// Duplicates are only counted. The one time that is kept is of the last delivery, which may be a conflict.
	duplicates := timelineEntry{At: s.LastDeliveryAt, Kind: "duplicate", Note: "acknowledged, and started nothing"}
	count := s.Deliveries
	if s.Origin == api.OriginWebhook {
		count-- // The first delivery made the event.
	}
	var conflicts []timelineEntry
	for _, c := range s.Conflicts {
		count -= c.Deliveries
		if c.Deliveries > 1 || c.Deliveries == 1 && c.ReceivedAt.Equal(s.LastDeliveryAt) {
			duplicates.Timing = atMost
		}
		conflicts = append(conflicts, conflictEntry(s, c))
	}
	if count <= 0 {
		return conflicts
	}
	duplicates.Title = units.Count(count, "duplicate")
	return append([]timelineEntry{duplicates}, conflicts...)
}

func conflictEntry(s api.Story, c api.Conflict) timelineEntry {
	entry := timelineEntry{
		At:    c.ReceivedAt,
		Kind:  "conflict",
		Title: fmt.Sprintf("Conflict: the key came again as %q", c.Type),
		Note:  "started nothing",
	}
	if c.Deliveries == 0 {
		entry.Title = fmt.Sprintf("Stored as %q", c.Type)
		entry.Note = "a refresh has replaced that"
	}
	if slices.Contains(s.ConflictBodies, c.Type) {
		entry.Body = "body?" + url.Values{"source": {s.Source}, "key": {s.Key}, "conflict": {c.Type}}.Encode()
	}
	return entry
}

// foldFailures keeps only the last of some failures in a row that are alike.
func foldFailures(entries []timelineEntry) (folded []timelineEntry) {
	for _, entry := range entries {
		last := len(folded) - 1
		if last >= 0 && entry.Error != "" && entry.Error == folded[last].Error && entry.Title == folded[last].Title {
			entry.Repeats = folded[last].Repeats + 1
			folded = folded[:last]
		}
		folded = append(folded, entry)
	}
	return folded
}
