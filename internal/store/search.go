package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/safetext"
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
	States  []State // Any of them.
	Step    string
	Error   string // A part of its last error.
	Problem string // The id of its problem.

	// Or, if it is set, selects further events. Both searches must name events or labels.
	Or *Search
}

// A Span is the event ids from From up to, but not including, Before.
type Span struct{ From, Before int64 }

// SpanBefore returns the events before an id that one page of s should look
// through. That is all of them if an index narrows s down, or if few are left.
func (v View) SpanBefore(s Search, before int64) (Span, error) {
	span := Span{Before: before}
	if s.startsFromFew() || s.wantsOnlyUndone() && s.Error == "" {
		return span, nil
	}
	var newest int64
	if _, err := Get(v.tx, `SELECT coalesce(max(id), 0) FROM events WHERE id < ?`, []any{before}, &newest); err != nil {
		return span, err
	}
	parts, err := v.spansWithin(s, Span{Before: newest + 1})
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

// startsFromFew reports whether s names its events, their labels or their problem.
func (s Search) startsFromFew() bool {
	return s.IDs != nil || len(s.LabelValues) > 0 || len(s.Labels) > 0 || s.Problem != ""
}

func (s Search) narrowsEvents() bool {
	return s.Source != "" || s.Type != "" || !s.Since.IsZero() || !s.Until.IsZero()
}

func (s Search) wantsOnlyUndone() bool { return len(s.States) > 0 && !slices.Contains(s.States, Done) }

// Search returns the ids of up to limit events in a span that s selects, newest first.
func (v View) Search(s Search, span Span, limit int) ([]int64, error) {
	parts, err := v.spansWithin(s, span)
	if err != nil {
		return nil, err
	}
	var ids []int64
	for _, part := range parts {
		if len(ids) >= limit {
			break
		}
		for _, state := range s.eachState() { // The index is in order of id only within a state.
			query, args := s.query(v.tx, state, part, limit)
			found, err := SelectColumn[int64](v.tx, query, args...)
			if err != nil {
				return nil, err
			}
			ids = append(ids, found...)
		}
		ids = NewestFirst(ids)
	}
	if s.Or != nil {
		more, err := v.Search(*s.Or, span, limit)
		if err != nil {
			return nil, err
		}
		ids = NewestFirst(append(ids, more...))
	}
	return ids[:min(len(ids), limit)], nil
}

// spansWithin returns the parts of span in which s may find something, newest first.
func (v View) spansWithin(s Search, span Span) ([]Span, error) {
	switch {
	case s.IDs != nil:
		return s.spansOfIDs(span), nil
	case s.narrowsEvents() && !s.startsFromFew():
		return v.spansOfBlocks(s, span)
	default:
		return []Span{span}, nil
	}
}

func (s Search) spansOfIDs(span Span) []Span {
	var spans []Span
	for _, id := range s.IDs {
		if span.From <= id && id < span.Before {
			spans = append(spans, Span{From: id, Before: id + 1})
		}
	}
	return spans
}

func (s Search) eachState() []State {
	if len(s.States) == 0 {
		return []State{""}
	}
	return s.States
}

// NewestFirst sorts event ids, and drops repeats.
func NewestFirst(ids []int64) []int64 {
	slices.Sort(ids)
	slices.Reverse(ids)
	return slices.Compact(ids)
}

// query walks the narrowest index that is in order of event id, and checks the
// rest of the search row by row.
func (s Search) query(tx Tx, state State, span Span, limit int) (string, []any) {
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

	// With no index on either side, events go first, and then few runs need be looked up.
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
		q.require("e.source = ?", SourceName(safetext.Storable(s.Source)))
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

func (s Search) requireOfRun(q *searchQuery, tx Tx, state State) {
	q.equals("r.flow", s.Flow)
	q.equals("r.step", s.Step)
	switch {
	case s.Problem != "":
		// The state is spelt plainly, so that SQLite walks the index of problems instead.
		q.require(`r.problem = ? AND r.problem <> '' AND r.state = ?`, safetext.Storable(s.Problem), string(state))
	case state != "":
		q.require(tx.StateIn("r.state", state))
	}
	if s.Error != "" {
		// The databases share no function that finds text, and LIKE minds case in only one.
		q.require(`EXISTS (SELECT 1 FROM (SELECT `+lastError+` AS error) AS last WHERE replace(error, ?, '') <> error)`,
			safetext.Storable(s.Error))
	}
}

// A searchQuery is a query in the making.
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
