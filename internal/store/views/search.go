package views

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// maxScan is how many events a page looks through for a search that has no index.
// Each further index would slow every delivery.
const maxScan = 200_000

// A Search selects events. Every field that is set must hold.
type Search struct {
	// IDs holds the only events that may be selected, newest first. Nil is any.
	IDs []int64

	Source      string
	Type        string
	Labels      map[string]string
	LabelValues []string // The values of labels of any name.
	Since       time.Time
	Until       time.Time

	// The rest select events that have one run for which all of them hold. The last
	// three need States.
	Flow    string
	States  []store.State // Any of them.
	Step    string
	Error   string // A part of its last error.
	Problem string // The id of its problem.

	// Or, if it is set, selects further events. Both searches must name events or labels.
	Or *Search
}

// SpanBefore returns the events before an id that one page of s should look
// through. That is all of them if an index narrows s down, or if few are left.
func SpanBefore(v store.View, s Search, before int64) (events.Span, error) {
	span := events.Span{Before: before}
	if s.hasSelectiveIndex() || s.wantsOnlyUndone() && s.Error == "" {
		return span, nil
	}
	var newest int64
	if _, err := store.Get(v, `SELECT coalesce(max(id), 0) FROM events WHERE id < ?`, []any{before}, &newest); err != nil {
		return span, err
	}
	parts, err := spansWithin(v, s, events.Span{Before: newest + 1})
	left := int64(maxScan)
	for _, part := range parts {
		if part.Before-part.From > left+1 {
			span.From = part.Before - max(left, 1)
			break
		}
		left -= part.Before - part.From
	}
	return span, err
}

// hasSelectiveIndex reports whether s names its events, their labels or their problem.
func (s Search) hasSelectiveIndex() bool {
	return s.IDs != nil || len(s.LabelValues) > 0 || len(s.Labels) > 0 || s.Problem != ""
}

func (s Search) narrowsEvents() bool {
	return s.Source != "" || s.Type != "" || !s.Since.IsZero() || !s.Until.IsZero()
}

func (s Search) wantsOnlyUndone() bool {
	return len(s.States) > 0 && !slices.Contains(s.States, store.Done)
}

// Find returns the ids of up to limit events in a span that s selects, newest first.
func Find(v store.View, s Search, span events.Span, limit int) ([]int64, error) {
	parts, err := spansWithin(v, s, span)
	if err != nil {
		return nil, err
	}
	var ids []int64
	for _, part := range parts {
		if len(ids) >= limit {
			break
		}
		for _, state := range s.eachState() { // The index is in order of id only within a state.
			query, args := s.query(v, state, part, limit)
			found, err := store.SelectColumn[int64](v, query, args...)
			if err != nil {
				return nil, err
			}
			ids = append(ids, found...)
		}
		ids = NewestFirst(ids)
	}
	if s.Or != nil {
		more, err := Find(v, *s.Or, span, limit)
		if err != nil {
			return nil, err
		}
		ids = NewestFirst(append(ids, more...))
	}
	return ids[:min(len(ids), limit)], nil
}

// spansWithin returns the parts of span in which s may find something, newest first.
func spansWithin(v store.View, s Search, span events.Span) ([]events.Span, error) {
	switch {
	case s.IDs != nil:
		return s.spansOfIDs(span), nil
	case s.narrowsEvents() && !s.hasSelectiveIndex():
		filter := events.BlockFilter{Source: s.Source, Type: s.Type, Since: s.Since, Until: s.Until}
		return events.SpansThatMayMatch(v, filter, span)
	default:
		return []events.Span{span}, nil
	}
}

func (s Search) spansOfIDs(span events.Span) []events.Span {
	var spans []events.Span
	for _, id := range s.IDs {
		if span.From <= id && id < span.Before {
			spans = append(spans, events.Span{From: id, Before: id + 1})
		}
	}
	return spans
}

func (s Search) eachState() []store.State {
	if len(s.States) == 0 {
		return []store.State{""}
	}
	return s.States
}

// NewestFirst sorts event ids, and drops repeats.
func NewestFirst(ids []int64) []int64 {
	slices.Sort(ids)
	slices.Reverse(ids)
	return slices.Compact(ids)
}

// query returns SQL that reads the most selective index which is in order of event id,
// and checks the rest of the search row by row.
func (s Search) query(tx store.Tx, state store.State, span events.Span, limit int) (string, []any) {
	var q searchQuery
	for i, value := range s.LabelValues {
		alias := fmt.Sprint("v", i)
		q.join("labels "+alias, alias+".event_id")
		q.require(alias+".value = ?", safetext.Storable(value))
	}
	for i, name := range slices.Sorted(maps.Keys(s.Labels)) {
		alias := fmt.Sprint("l", i)
		q.join("labels "+alias, alias+".event_id")
		q.require(alias+".name = ?", safetext.Storable(name))
		q.require(alias+".value = ?", safetext.Storable(s.Labels[name]))
	}

	// If no index narrows the runs, the events are read first, so that few runs have to be looked up.
	eventsFirst := s.narrowsEvents() && !s.wantsOnlyUndone()
	if eventsFirst {
		q.join("events e", "e.id")
	}
	if s.Flow != "" || state != "" {
		q.join("runs r", "r.event_id")
		s.requireOfRun(&q, tx, state)
	}
	if !eventsFirst {
		q.join("events e", "e.id")
	}

	if s.Source != "" {
		q.require("e.source = ?", store.SourceName(safetext.Storable(s.Source)))
	}
	q.equals("e.type", s.Type)
	if !s.Since.IsZero() {
		q.require("e.received_at >= ?", s.Since.UnixMicro())
	}
	if !s.Until.IsZero() {
		q.require("e.received_at < ?", s.Until.UnixMicro())
	}
	q.require(q.id+" >= ? AND "+q.id+" < ?", span.From, span.Before)
	where := strings.Join(q.conditions, " AND ")
	query := `SELECT DISTINCT ` + q.id + ` FROM ` + q.from + ` WHERE ` + where + ` ORDER BY 1 DESC LIMIT ?`
	return query, append(q.args, limit)
}

func (s Search) requireOfRun(q *searchQuery, tx store.Tx, state store.State) {
	q.equals("r.flow", s.Flow)
	q.equals("r.step", s.Step)
	switch {
	case s.Problem != "":
		// This does not use StateIn, so that SQLite chooses the index of problems.
		q.require(`r.problem = ? AND r.problem <> '' AND r.state = ?`, safetext.Storable(s.Problem), string(state))
	case state != "":
		q.require(tx.StateIn("r.state", state))
	}
	if s.Error != "" {
		// The databases share no function that finds text, and LIKE is case-sensitive in only one.
		q.require(`EXISTS (SELECT 1 FROM (SELECT `+runs.LastErrorSQL+` AS error) AS last
			WHERE replace(error, ?, '') <> error)`,
			safetext.Storable(s.Error))
	}
}

// A searchQuery is a query that is being built.
type searchQuery struct {
	from       string
	id         string // The event id in the first table.
	conditions []string
	args       []any
}

func (q *searchQuery) join(table, id string) {
	if q.from == "" {
		q.from = table
		q.id = id
		return
	}
	q.from += " JOIN " + table + " ON " + id + " = " + q.id
}

func (q *searchQuery) require(condition string, args ...any) {
	q.conditions = append(q.conditions, condition)
	q.args = append(q.args, args...)
}

// equals requires a column to have a value, unless that is empty.
func (q *searchQuery) equals(column, value string) {
	if value != "" {
		q.require(column+" = ?", safetext.Storable(value))
	}
}
