package store

import (
	"cmp"
	"slices"
)

// Expectation returns the expectation of a job, in any state, or nil.
func (v View) Expectation(job Job) (*Expectation, error) {
	found := sendForExpectations(v.tx, []Job{job})
	if err := v.tx.Flush(); err != nil {
		return nil, err
	}
	return v.withContext(found[job])
}

// ExpectationOf returns the expectation of the job that an event is of, or nil.
func (v View) ExpectationOf(event Name) (*Expectation, error) {
	found := sendForExpectations(v.tx, jobsOf(event))
	if err := v.tx.Flush(); err != nil {
		return nil, err
	}
	return v.withContext(found.of(event))
}

// An ExpectedJob is an expectation, with the id of the event that has met it, or 0.
type ExpectedJob struct {
	Expectation
	Event int64
}

// ExpectedJobs returns the jobs with an id that are expected, in any state and of any source.
func (v View) ExpectedJobs(id string) ([]ExpectedJob, error) {
	found, err := Select(v.tx, `SELECT `+expectationColumns+`, x.context FROM expectations x WHERE x.id = ?
		ORDER BY x.source`, []any{id}, (*expectation).allFields)
	jobs := make([]ExpectedJob, len(found))
	for i, x := range found {
		jobs[i] = ExpectedJob{Expectation: x.public(), Event: x.event}
	}
	return jobs, err
}

func (v View) withContext(x *expectation) (*Expectation, error) {
	if x == nil {
		return nil, nil
	}
	err := readContexts(v.tx, x)
	return new(x.public()), err
}

// An ExpectationSearch selects expectations that are not met. Every field that is set must hold.
type ExpectationSearch struct {
	Source     string
	State      ExpectationState
	ID         string
	Labels     map[string]string
	LabelValue string // The value of any label.

	// Only those that come after this one in the list are returned. It needs its job and CreatedAt.
	After *Expectation
	Limit int
}

// Expectations returns the expectations that s selects, newest first.
func (v View) Expectations(s ExpectationSearch) ([]Expectation, error) {
	all := []Expectation{}
	for _, state := range []ExpectationState{Open, Overdue} { // The index has each in order by itself.
		if s.State != "" && s.State != state {
			continue
		}
		query, args := s.query(state)
		found, err := Select(v.tx, query, args, (*expectation).allFields)
		if err != nil {
			return nil, err
		}
		for _, x := range found {
			all = append(all, x.public())
		}
	}
	slices.SortFunc(all, func(a, b Expectation) int {
		return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(b.ID, a.ID), cmp.Compare(b.Source, a.Source))
	})
	return all[:min(len(all), s.Limit)], nil
}

func (s ExpectationSearch) query(state ExpectationState) (query string, args []any) {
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

	walked := `x` // The table whose index gives the order.
	switch {
	case value != "":
		// Of an expectation's labels that have the value, only the first leads to it.
		walked = `head`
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
		and(`x.source = ?`, SourceName(s.Source))
	}
	if s.After != nil {
		at := s.After.CreatedAt.UnixMicro()
		and(walked+`.created_at <= ? AND (x.created_at, x.id, x.source) < (?, ?, ?)`, at, at, s.After.ID,
			SourceName(s.After.Source))
	}
	order := walked + `.created_at DESC, ` + walked + `.id DESC, ` + walked + `.source DESC`
	query = `SELECT ` + expectationColumns + `, x.context FROM ` + from + ` WHERE ` + where + ` ORDER BY ` + order
	return query + ` LIMIT ?`, append(args, s.Limit)
}

// CountExpectations counts the expectations that are open, or overdue, up to a limit.
func (v View) CountExpectations(state ExpectationState, limit int) (n int, err error) {
	_, err = Get(v.tx, `SELECT count(*) FROM (SELECT 1 FROM expectations WHERE state = ? AND state <> 'met'
		ORDER BY created_at LIMIT ?) AS x`, []any{string(state), limit}, &n)
	return n, err
}
