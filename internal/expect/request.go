// Package expect records the jobs that an application expects, and accounts for
// those whose deadline has passed or whose runs have died.
package expect

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"
	"unicode/utf8"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/units"
)

// The limits of an expectation.
const (
	MaxContext    = 64 << 10 // Bytes of JSON, without its white space.
	defaultWithin = 30 * time.Minute
	maxWithin     = 365 * 24 * time.Hour
	maxLabelBytes = 2048
	maxDepth      = 100
)

// ErrDiffers is wrapped by the error of [Record] when the job has another expectation.
var ErrDiffers = errors.New("withdraw that expectation first")

// A Request is an expectation as it is given. Only the source and the id are required.
type Request struct {
	Source  string
	ID      string
	Context json.RawMessage // A JSON object.
	Labels  map[string]string
	Within  time.Duration
	OwnID   bool
	Flow    string
}

// Check returns r as the store takes it, or what is wrong with it.
func (r Request) Check(source expectations.Source) (n expectations.New, err error) {
	n.Source = r.Source
	n.ID = r.ID
	n.OwnID = r.OwnID
	n.Flow = r.Flow
	n.Statuses = source.Statuses
	n.KeyPrefix = source.KeyPrefix
	n.Labels = maps.Clone(r.Labels)
	n.Within = cmp.Or(r.Within, defaultWithin)
	if n.Context, err = compactContext(r.Context); err != nil {
		return n, err
	}
	statuses := source.Statuses
	if r.OwnID { // It is no part of any key.
		statuses = nil
	}
	return n, cmp.Or(checkJobID(n.ID, statuses), checkLabels(n.Labels), CheckWithin(n.Within))
}

// Record stores an expectation, and reports whether it is new. The same one again
// changes nothing, not even its deadline. One that differs is an [ErrDiffers].
func Record(ctx context.Context, s *store.Store, n expectations.New) (expectations.Expectation, bool, error) {
	x, outcome, err := intake.Expect(ctx, s, n)
	if outcome == store.Conflict {
		err = fmt.Errorf("%q is expected already, with another context, labels, time, flow or own_id; %w", n.ID, ErrDiffers)
	}
	return x, outcome == store.Accepted, err
}

// checkJobID refuses an id that the keys of its events would not show.
func checkJobID(id string, statuses expectations.Statuses) error {
	keys := []string{id}
	for status := range statuses {
		if event.JoinKey(id, status) != id+":"+status {
			return fmt.Errorf("%.200q is not the id of a job of this source; give the id alone, with no status", id)
		}
		keys = append(keys, id+":"+status)
	}
	for _, key := range keys {
		if event.Key(key) != key {
			return fmt.Errorf("%.200q cannot be a job's id: that is 1 to 128 bytes of printable text, "+
				"with no space at either end", id)
		}
	}
	return nil
}

func compactContext(text json.RawMessage) (json.RawMessage, error) {
	var compact bytes.Buffer
	if len(text) > 0 {
		if err := json.Compact(&compact, text); err != nil {
			return nil, fmt.Errorf("the context is not JSON: %w", err)
		}
	}
	text = compact.Bytes()
	switch {
	case len(text) == 0 || string(text) == "null":
		return json.RawMessage("{}"), nil
	case text[0] != '{':
		return nil, errors.New(`the context must be a JSON object, such as {"order": 17}`)
	case len(text) > MaxContext:
		return nil, fmt.Errorf("the context has %d bytes, and the limit is %d (64 KiB)", len(text), MaxContext)
	case !utf8.Valid(text):
		return nil, errors.New("the context is not valid UTF-8")
	case depthOf(text) > maxDepth:
		return nil, fmt.Errorf("the context is nested more than %d levels deep", maxDepth)
	}
	return text, nil
}

// depthOf returns how deeply valid JSON is nested.
func depthOf(text []byte) (deepest int) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for depth := 0; ; {
		switch token, err := decoder.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('{') || token == json.Delim('['):
			depth++
			deepest = max(deepest, depth)
		case token == json.Delim('}') || token == json.Delim(']'):
			depth--
		}
	}
}

func checkLabels(labels map[string]string) error {
	size := 0
	for name, value := range labels {
		if name == "" {
			return errors.New("a label has no name")
		}
		if safetext.Storable(name) != name || safetext.Storable(value) != value {
			return fmt.Errorf("the label %.40q holds a NUL, or is not valid UTF-8", name)
		}
		size += len(name) + len(value) + 1
	}
	if size > maxLabelBytes {
		return fmt.Errorf("the labels have %d bytes, and the limit is %d", size, maxLabelBytes)
	}
	return nil
}

// CheckWithin refuses a time that a job cannot be given. Zero stands for the default.
func CheckWithin(within time.Duration) error {
	if within < 0 || within > maxWithin {
		return fmt.Errorf("within must be more than 0, and at most %s", units.Brief(maxWithin))
	}
	return nil
}
