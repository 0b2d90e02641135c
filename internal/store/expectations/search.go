package expectations

import (
	"cmp"
	"slices"

	"github.com/hookonce/hookonce/internal/store"
)

// OfJob returns the expectation of a job, in any state, or nil.
func OfJob(v store.View, job Job) (*Expectation, error) {
	found := request(v, []Job{job})
	if err := v.Flush(); err != nil {
		return nil, err
	}
	return withContext(v, found[job])
}

// OfJobs returns the expectations that some jobs have, without their contexts.
func OfJobs(v store.View, jobs []Job) (all []Expectation, err error) {
	found := request(v, jobs)
	err = v.Flush()
	for _, job := range jobs {
		if x := found[job]; x != nil {
			all = append(all, x.Expectation)
		}
	}
	return all, err
}

// MatchOf returns the expectation that an event belongs to, with its context.
func MatchOf(v store.View, event store.Ref) (Match, error) {
	matches := RequestMatches(v, []store.Ref{event})
	if err := v.Flush(); err != nil {
		return Match{}, err
	}
	match := matches.Of(event)
	_, err := withContext(v, match.Row)
	return match, err
}

// OfEvent is like [MatchOf], but returns the expectation alone, or nil.
func OfEvent(v store.View, event store.Ref) (*Expectation, error) {
	match, err := MatchOf(v, event)
	if err != nil || match.Row == nil {
		return nil, err
	}
	return &match.Expectation, nil
}

// JobsWithID returns the expected jobs, of any source, that have an id.
func JobsWithID(v store.View, id string) ([]Job, error) {
	return store.Select(v, `SELECT source, id FROM expectations WHERE id = ? ORDER BY source`, []any{id}, (*Job).fields)
}

// An ExpectedJob is an expectation, with the id of the event that has met it, or 0.
type ExpectedJob struct {
	Expectation
	Event int64
}

// WithID returns the expectations of the jobs with an id, in any state and of any source.
func WithID(v store.View, id string) ([]ExpectedJob, error) {
	found, err := store.Select(v, `SELECT `+columns+`, x.context FROM expectations x WHERE x.id = ?
		ORDER BY x.source`, []any{id}, (*Row).fieldsWithContext)
	jobs := make([]ExpectedJob, len(found))
	for i, x := range found {
		jobs[i] = ExpectedJob{Expectation: x.Expectation, Event: x.event}
	}
	return jobs, err
}

func withContext(v store.View, x *Row) (*Expectation, error) {
	if x == nil {
		return nil, nil
	}
	err := ReadContexts(v, x)
	return &x.Expectation, err
}

// A Filter selects expectations that are not met. Every field that is set must hold.
type Filter struct {
	Source     string
	State      State
	ID         string
	Labels     map[string]string
	LabelValue string // The value of any label.

	// Only those that come after this one in the list are returned. It needs its job and CreatedAt.
	After *Expectation
	Limit int
}

// List returns the expectations that any of the filters selects, newest first. They must have the same limit.
func List(v store.View, filters ...Filter) ([]Expectation, error) {
	all := []Expectation{}
	for _, f := range filters {
		found, err := f.list(v)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	slices.SortFunc(all, func(a, b Expectation) int {
		return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(b.ID, a.ID), cmp.Compare(b.Source, a.Source))
	})
	all = slices.CompactFunc(all, func(a, b Expectation) bool { return a.Job == b.Job })
	return all[:min(len(all), filters[0].Limit)], nil
}

// list returns up to s.Limit expectations in each state.
func (s Filter) list(v store.View) (all []Expectation, err error) {
	for _, state := range []State{Open, Overdue} { // The index is in order only within a state.
		if s.State != "" && s.State != state {
			continue
		}
		query, args := s.query(state)
		found, err := store.Select(v, query, args, (*Row).fieldsWithContext)
		if err != nil {
			return nil, err
		}
		for _, x := range found {
			all = append(all, x.Expectation)
		}
	}
	return all, nil
}

func (s Filter) query(state State) (query string, args []any) {
	from := `expectations x`
	where := `x.state = ?`
	args = []any{string(state)}
	and := func(condition string, values ...any) {
		where += ` AND ` + condition
		args = append(args, values...)
	}

	const isLabelOfX = `l.created_at = x.created_at AND l.id = x.id AND l.source = x.source`
	value := s.LabelValue
	for name, v := range s.Labels {
		and(`EXISTS (SELECT 1 FROM expectation_labels l WHERE l.value = ? AND l.name = ? AND `+isLabelOfX+`)`, v, name)
		value = cmp.Or(value, v)
	}

	ordered := `x` // The table whose index gives the order.
	switch {
	case value != "":
		// If several labels of an expectation have the value, only the first counts, so that it is listed once.
		ordered = `head`
		from = `expectation_labels head JOIN expectations x ON x.id = head.id AND x.source = head.source`
		and(`head.value = ? AND NOT EXISTS (SELECT 1 FROM expectation_labels l
			WHERE l.value = head.value AND l.name < head.name AND `+isLabelOfX+`)`, value)
	case s.ID == "":
		and(`x.state <> 'met'`) // SQLite uses a partial index only for a query that repeats its condition.
	}
	if s.ID != "" {
		and(`x.id = ?`, s.ID)
	}
	if s.Source != "" {
		and(`x.source = ?`, store.SourceName(s.Source))
	}
	if s.After != nil {
		at := s.After.CreatedAt.UnixMicro()
		and(ordered+`.created_at <= ? AND (x.created_at, x.id, x.source) < (?, ?, ?)`, at, at, s.After.ID,
			store.SourceName(s.After.Source))
	}
	order := ordered + `.created_at DESC, ` + ordered + `.id DESC, ` + ordered + `.source DESC`
	query = `SELECT ` + columns + `, x.context FROM ` + from + ` WHERE ` + where + ` ORDER BY ` + order
	return query + ` LIMIT ?`, append(args, s.Limit)
}

// Count counts the expectations that are open, or overdue, up to a limit.
func Count(v store.View, state State, limit int) (n int, err error) {
	_, err = store.Get(v, `SELECT count(*) FROM (SELECT 1 FROM expectations WHERE state = ? AND state <> 'met'
		ORDER BY created_at LIMIT ?) AS x`, []any{string(state), limit}, &n)
	return n, err
}
