package ops

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
)

// expectationsPage is smaller than a page of events, as each may have a large context.
const expectationsPage = 100

// ShowJob is [Ops.Show] for what may also be the id of an expected job. It returns the
// event or, if that has not come, the job's expectation.
func (o Ops) ShowJob(ctx context.Context, source, key string) (Detail, *Expectation, error) {
	d, notFound := o.Show(ctx, source, key)
	if !errors.Is(notFound, ErrNotFound) {
		return d, nil, notFound
	}
	var unmet *Expectation
	d, err := Read(ctx, o, func(v store.View) (Detail, error) {
		jobs, err := v.ExpectedJobs(event.Key(key))
		jobs = slices.DeleteFunc(jobs, func(j store.ExpectedJob) bool { return source != "" && j.Source != source })
		switch {
		case err != nil || len(jobs) == 0:
			return Detail{}, cmp.Or(err, notFound)
		case len(jobs) > 1:
			return Detail{}, invalid("%.200q is expected in several sources; say which with --source", key)
		case jobs[0].State == store.Met:
			return v.Detail(jobs[0].Event)
		}
		unmet = &jobs[0].Expectation
		return Detail{}, nil
	})
	return d, unmet, err
}

// An ExpectationFilter selects expectations that are open or overdue. Every field that is set must hold.
type ExpectationFilter struct {
	// Search is an id or, if none has that id, a label: name=value, or its value.
	Search string
	Source string
	State  store.ExpectationState // Open or overdue.
	Labels map[string]string
	Limit  int // The size of a page, up to 100, which is the default.
}

// An ExpectationPage is some of a list of expectations.
type ExpectationPage struct {
	Expectations []Expectation `json:"expectations"`
	// NextCursor asks for the page after this one. It is empty on the last.
	NextCursor string `json:"next_cursor,omitempty"`
}

// Expectations returns a page of the expectations that f selects, newest first.
// The first page's cursor is empty.
func (o Ops) Expectations(ctx context.Context, f ExpectationFilter, cursor string) (ExpectationPage, error) {
	if f.State != "" && f.State != store.Open && f.State != store.Overdue {
		return ExpectationPage{}, invalid("the state must be open or overdue, not %.40q", f.State)
	}
	if f.Limit < 0 {
		return ExpectationPage{}, invalid("the limit cannot be negative")
	}
	if err := checkLabels(f.Labels); err != nil {
		return ExpectationPage{}, err
	}
	after, err := parseExpectationCursor(cursor)
	if err != nil {
		return ExpectationPage{}, err
	}
	size := expectationsPage
	if f.Limit > 0 {
		size = min(f.Limit, expectationsPage)
	}
	return Read(ctx, o, func(v store.View) (page ExpectationPage, err error) {
		s, err := f.search(v)
		if err != nil {
			return page, err
		}
		s.After = after
		s.Limit = size + 1 // One more shows whether there is another page.
		page.Expectations, err = v.Expectations(s)
		if len(page.Expectations) > size {
			page.Expectations = page.Expectations[:size]
			page.NextCursor = expectationCursor(page.Expectations[size-1])
		}
		return page, err
	})
}

// search takes f.Search for whichever of its meanings finds something first.
func (f ExpectationFilter) search(v store.View) (store.ExpectationSearch, error) {
	s := store.ExpectationSearch{
		Source: safetext.Storable(f.Source), State: f.State, Labels: map[string]string{}, Limit: 1,
	}
	for name, value := range f.Labels {
		s.Labels[safetext.Storable(name)] = safetext.Storable(value)
	}
	text := safetext.Storable(f.Search)
	if text == "" {
		return s, nil
	}
	byID := s
	byID.ID = text
	meanings := []store.ExpectationSearch{byID}
	if name, value, ok := strings.Cut(text, "="); ok {
		byLabel := s
		byLabel.Labels = maps.Clone(s.Labels)
		byLabel.Labels[name] = value
		meanings = append(meanings, byLabel)
	}
	for _, meaning := range meanings {
		if found, err := v.Expectations(meaning); err != nil || len(found) > 0 {
			return meaning, err
		}
	}
	s.LabelValue = text
	return s, nil
}

func expectationCursor(last Expectation) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d/%s/%s",
		last.CreatedAt.UnixMicro(), last.Source, last.ID))
}

func parseExpectationCursor(cursor string) (*Expectation, error) {
	if cursor == "" {
		return nil, nil
	}
	text, _ := base64.RawURLEncoding.DecodeString(cursor)
	parts := strings.SplitN(safetext.Storable(string(text)), "/", 3)
	micros, err := strconv.ParseInt(parts[0], 10, 64)
	if err != nil || len(parts) != 3 {
		return nil, invalid("%.32q is not a cursor; use the next_cursor of an earlier page", cursor)
	}
	return &Expectation{Job: store.Job{Source: parts[1], ID: parts[2]}, CreatedAt: time.UnixMicro(micros)}, nil
}
