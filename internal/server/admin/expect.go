package admin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/units"
)

type expectRequest struct {
	Context json.RawMessage   `json:"context"`
	Labels  map[string]string `json:"labels"`
	Within  *string           `json:"within"`
}

func (a api) expect(r *http.Request) (any, error) {
	var e expectRequest
	if err := decode(r, &e); err != nil {
		return nil, err
	}
	request := ops.ExpectRequest{
		Source:  r.PathValue("source"),
		ID:      r.PathValue("id"),
		Context: e.Context,
		Labels:  e.Labels,
	}
	if e.Within != nil {
		within, err := duration("within", *e.Within)
		if err != nil {
			return nil, err
		}
		if within == 0 {
			return nil, fmt.Errorf("%w: within must be more than 0; leave it out for its default", ops.ErrInvalid)
		}
		request.Within = within
	}
	expectation, isNew, err := a.ops.Expect(r.Context(), request)
	return createdIf(isNew, expectation), err
}

func (a api) withdraw(r *http.Request) (any, error) {
	return nil, a.ops.Withdraw(r.Context(), r.PathValue("source"), r.PathValue("id"))
}

func (a api) expectations(r *http.Request) (any, error) {
	query, err := queryOf(r, "search", "source", "state", "label", "limit", "cursor")
	if err != nil {
		return nil, err
	}
	var labels ops.Filter
	for _, label := range query["label"] {
		if err := labels.AddLabel(label); err != nil {
			return nil, fmt.Errorf("%w: label: %w", ops.ErrInvalid, err)
		}
	}
	f := ops.ExpectationFilter{
		Search: query.Get("search"),
		Source: query.Get("source"),
		State:  store.ExpectationState(query.Get("state")),
		Labels: labels.Labels,
	}
	if query.Has("limit") {
		if f.Limit, err = strconv.Atoi(query.Get("limit")); err != nil {
			return nil, fmt.Errorf("%w: limit must be a whole number", ops.ErrInvalid)
		}
	}
	return a.ops.Expectations(r.Context(), f, query.Get("cursor"))
}

// queryOf refuses a parameter that is not one of known, or is repeated and is not label.
func queryOf(r *http.Request, known ...string) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ops.ErrInvalid, err)
	}
	for name, values := range query {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%w: there is no parameter %.40q; the parameters are: %s",
				ops.ErrInvalid, name, strings.Join(known, ", "))
		}
		if name != "cursor" && strings.TrimSpace(values[0]) == "" {
			return nil, fmt.Errorf("%w: %s is empty; give it a value, or leave it out", ops.ErrInvalid, name)
		}
		if len(values) > 1 && name != "label" {
			return nil, fmt.Errorf("%w: %s takes one value", ops.ErrInvalid, name)
		}
	}
	return query, nil
}

func duration(name, text string) (time.Duration, error) {
	d, err := units.Duration(text)
	if err != nil {
		return 0, fmt.Errorf("%w: %s is %.40q: %w", ops.ErrInvalid, name, text, err)
	}
	return d, nil
}
