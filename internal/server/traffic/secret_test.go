package traffic_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/server/traffic"
	"github.com/hookonce/hookonce/internal/store/nodes"
)

func TestSecretOfADeliveryThatWasRefusedHasNotMatched(t *testing.T) {
	s := open(t)
	if _, err := nodes.Announce(t.Context(), s, nodes.Node{ID: "node", Sources: []string{"sume"}}); err != nil {
		t.Fatal(err)
	}
	m := traffic.New(ops.New(s))
	m.SetSecrets("sume", []string{"right"})
	late := errors.New("its timestamp is 412s old")
	m.Delivery(hookonce.DeliveryReport{Source: "sume", Outcome: hookonce.Rejected, Status: http.StatusUnauthorized, Cause: late, Secret: 1})
	m.Start()()
	if status, err := ops.New(s).Status(t.Context()); err != nil || len(status.Secrets) != 1 || !status.Secrets[0].MatchedAt.IsZero() {
		t.Errorf("got %+v, %v", status.Secrets, err)
	}
}
