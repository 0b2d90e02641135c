package cli

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookonce/hookonce/api"
)

// noEvents lets every wait time out, and records how long each was.
type noEvents struct {
	api.Operations
	waits []time.Duration
}

func (n *noEvents) Event(_ context.Context, r api.EventRequest) (*api.EventDetail, error) {
	n.waits = append(n.waits, r.Wait)
	time.Sleep(r.Wait)
	return nil, api.ErrNotFound.Errorf("no event has come")
}

func TestLongWaitIsMadeOfSeveralRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := new(noEvents)
		_, err := waitFor(t.Context(), server, api.EventRequest{Key: "job"}, time.Now().Add(12*time.Minute))
		want := []time.Duration{5 * time.Minute, 5 * time.Minute, 2 * time.Minute}
		if !errors.Is(err, api.ErrNotFound) || !slices.Equal(server.waits, want) {
			t.Errorf("it waited for %v, and got %v", server.waits, err)
		}
	})
}
