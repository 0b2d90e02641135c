package traffic_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/server/traffic"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/stats"
	"github.com/hookonce/hookonce/store/sqlite"
)

func open(t *testing.T) *store.Store {
	s, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "hookonce.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return store.Unwrap(s)
}

func TestStrangersAreCountedInFullAndStoredInPart(t *testing.T) {
	s := open(t)
	m := traffic.New(ops.New(s))
	for round := range 30 {
		for i := range 100 {
			m.Delivery(hookonce.DeliveryReport{Outcome: hookonce.Rejected, Status: 404, Cause: fmt.Errorf("%d %d %s", round, i, strings.Repeat("x", 5000))})
		}
		m.Start()()
	}
	kept, err := ops.New(s).Rejections(t.Context())
	if err != nil || len(kept.Rejections) != stats.MaxCauses || len(kept.Rejections[0].Cause) > 310 || !strings.HasPrefix(kept.Rejections[0].Cause, "29 ") {
		t.Fatalf("%d rejections are kept, %v", len(kept.Rejections), err)
	}
	activity, err := ops.New(s).Activity(t.Context(), api.ActivityRequest{Width: time.Hour, Buckets: 1})
	if err != nil || activity.Buckets[0].Rejections+activity.Buckets[1].Rejections != 3000 {
		t.Errorf("got %+v, %v", activity, err)
	}
}

func TestLastMatchFollowsASecretToItsNewPosition(t *testing.T) {
	s := open(t)
	if _, err := nodes.Announce(t.Context(), s, nodes.Node{ID: "node", Sources: []string{"sume"}}); err != nil {
		t.Fatal(err)
	}
	m := traffic.New(ops.New(s))
	m.SetSecrets("sume", []string{"old"})
	m.Delivery(hookonce.DeliveryReport{Source: "sume", Outcome: hookonce.Accepted, Secret: 1})
	m.Start()()
	m.SetSecrets("sume", []string{"new", "old"})
	m.Start()()
	if status, err := ops.New(s).Status(t.Context()); err != nil || len(status.Secrets) != 2 || !status.Secrets[0].MatchedAt.IsZero() || status.Secrets[1].MatchedAt.IsZero() {
		t.Errorf("got %+v, %v", status.Secrets, err)
	}
}

func TestFloodsPushOutNoOtherCause(t *testing.T) {
	s := open(t)
	m := traffic.New(ops.New(s))
	reject := func(source string, status int, format string, args ...any) {
		m.Delivery(hookonce.DeliveryReport{Source: source, Outcome: hookonce.Rejected, Status: status, Cause: fmt.Errorf(format, args...)})
	}
	reject("sume", 401, "its signature matches no secret")
	for round := range 5 {
		for i := range 60 {
			word := strings.Repeat("x", round) + strings.Repeat("Y", i)
			reject("sume", 401, "its timestamp is %ds old and the limit is 5m", 400+i)
			reject("sume", 401, "its timestamp, %q, is not a number", word)
			reject("sume", 401, "it is not signed: its method is G%s, not POST", word)
			reject("", 404, "no source has its path, /%s", word)
		}
		m.Start()()
	}
	kept, err := ops.New(s).Rejections(t.Context())
	var counts []int64
	for _, r := range kept.Rejections {
		if r.Source == "sume" {
			counts = append(counts, r.Count)
		}
	}
	if err != nil || !slices.Equal(counts, []int64{300, 300, 300, 1}) {
		t.Errorf("the counts are %v, %v", counts, err)
	}
}

func TestRejectionsOfAStoreOutageAreWrittenAfterIt(t *testing.T) {
	s := open(t)
	rename := func(from, to string) {
		err := store.DriverOf(s).Write(t.Context(), func(tx store.Tx) error {
			_, err := tx.Exec("ALTER TABLE " + from + " RENAME TO " + to)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	m := traffic.New(ops.New(s))
	rename("rejections", "away")
	for range 3 {
		m.Delivery(hookonce.DeliveryReport{Source: "sume", Outcome: hookonce.Unavailable, Status: 503, Cause: errors.New("the disk is full")})
		m.Start()()
	}
	rename("away", "rejections")
	m.Start()()
	if kept, err := ops.New(s).Rejections(t.Context()); err != nil || len(kept.Rejections) != 1 || kept.Rejections[0].Count != 3 {
		t.Errorf("got %+v, %v", kept, err)
	}
}
