package ops

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/views"
)

// Events implements [api.Operations].
func (o Ops) Events(ctx context.Context, r api.ListRequest) (api.EventPage, error) {
	return read(ctx, o, func(v store.View) (page api.EventPage, err error) {
		s, err := resolve(v, r.Filter)
		if err != nil {
			return page, err
		}
		before, err := positionOf(v, r.Cursor)
		if err != nil {
			return page, err
		}
		span, err := views.SpanBefore(v, s.search, before)
		if err != nil {
			return page, err
		}
		ids, rest, err := s.page(v, span, min(cmp.Or(r.Limit, pageSize), pageSize))
		if err != nil {
			return page, err
		}
		if rest > 0 {
			if page.NextCursor, err = cursorAt(v, rest); err != nil {
				return page, err
			}
		}
		events, err := views.Events(v, ids)
		page.Events = convertAll(events, eventOf)
		return page, err
	})
}

// cursorAt returns the cursor for the events before an id, or "" if no event has that id or a later one.
//
// After a restore or a failover, the same id may belong to another event. So a cursor holds
// the id of an event together with a hash of its source, its key and its time of arrival.
func cursorAt(v store.View, id int64) (string, error) {
	e, found, err := events.FirstFrom(v, id)
	if !found {
		return "", err
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", e.Source, e.Key, e.ReceivedAt.UnixMicro()))
	return fmt.Sprintf("%s-%x", strconv.FormatInt(e.ID, 36), sum[:8]), nil
}

// positionOf returns the id before which a cursor's page begins.
func positionOf(v store.View, cursor string) (int64, error) {
	if cursor == "" {
		return math.MaxInt64, nil
	}
	number, _, hasHash := strings.Cut(cursor, "-")
	id, err := strconv.ParseInt(number, 36, 64)
	if err != nil || !hasHash {
		return 0, notACursor(cursor)
	}
	current, err := cursorAt(v, id)
	if err == nil && current != cursor {
		return 0, api.ErrStaleCursor.Errorf("the cursor is of an event that this store no longer has, " +
			"as after a restore or a failover; list again from the first page")
	}
	return id, err
}

func notACursor(text string) error {
	return invalid("%.32q is not a cursor; use the next_cursor of an earlier page", text)
}
