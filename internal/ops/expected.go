package ops

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
)

// expectationsPage is smaller than a page of events, as each may have a large context.
const expectationsPage = 100

// Expectations implements [api.Operations].
func (o Ops) Expectations(ctx context.Context, r api.ListRequest) (api.ExpectationPage, error) {
	page, next, err := o.expectationPage(ctx, r)
	return api.ExpectationPage{Expectations: convertAll(page, expectationOf), NextCursor: next}, err
}

func (o Ops) expectationPage(
	ctx context.Context, r api.ListRequest,
) (page []expectations.Expectation, next string, _ error) {
	if err := checkExpectationFilter(r.Filter); err != nil {
		return nil, "", err
	}
	after, err := parseExpectationCursor(r.Cursor)
	if err != nil {
		return nil, "", err
	}
	size := min(cmp.Or(r.Limit, expectationsPage), expectationsPage)
	page, err = read(ctx, o, func(v store.View) ([]expectations.Expectation, error) {
		f := expectationFilter(r.Filter)
		f.After = after
		f.Limit = size + 1 // One more shows whether there is another page.
		return expectations.List(v, expectationReadings(f, safetext.Storable(strings.TrimSpace(r.Search)))...)
	})
	if len(page) > size {
		return page[:size], expectationCursor(page[size-1]), err
	}
	return page, "", err
}

// ExpectationFilters names the filters that a list of expectations takes.
var ExpectationFilters = []string{"search", "source", "state", "label", "limit"}

func checkExpectationFilter(f api.Filter) error {
	if others := filtersBesides(f, ExpectationFilters...); len(others) > 0 {
		return invalid("expectations cannot be selected by %s; their filters are: %s",
			others[0], strings.Join(ExpectationFilters, ", "))
	}
	if state := api.ExpectationState(f.State); state != "" && state != api.Open && state != api.Overdue {
		return invalid("the state must be open or overdue, not %.40q", state)
	}
	return checkFilter(f)
}

func expectationFilter(f api.Filter) expectations.Filter {
	labels := map[string]string{}
	for name, value := range f.Labels {
		labels[safetext.Storable(name)] = safetext.Storable(value)
	}
	return expectations.Filter{Source: safetext.Storable(f.Source), State: expectations.State(f.State), Labels: labels}
}

func expectationCursor(last expectations.Expectation) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d/%s/%s",
		last.CreatedAt.UnixMicro(), last.Source, last.ID))
}

func parseExpectationCursor(cursor string) (*expectations.Expectation, error) {
	if cursor == "" {
		return nil, nil
	}
	text, _ := base64.RawURLEncoding.DecodeString(cursor)
	parts := strings.SplitN(safetext.Storable(string(text)), "/", 3)
	micros, err := strconv.ParseInt(parts[0], 10, 64)
	if err != nil || len(parts) != 3 {
		return nil, notACursor(cursor)
	}
	job := expectations.Job{Source: parts[1], ID: parts[2]}
	return &expectations.Expectation{Job: job, CreatedAt: time.UnixMicro(micros)}, nil
}
