package fault

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookonce/hookonce/test/fault/history"
)

// orderedKey returns the key of a sender's nth job for a customer.
func orderedKey(customer, sender, n int) string { return fmt.Sprintf("c%d.%d.%d", customer, sender, n) }

// customerOf returns "" for any key but an [orderedKey].
func customerOf(key string) string {
	if customer, _, ok := strings.Cut(key, "."); ok {
		return customer
	}
	return ""
}

func TestKillsKeepEachGroupInOrder(t *testing.T) {
	onBothStores(t, func(_ *testing.T, r *trial) {
		r.hurry()
		r.site.Write("hookonce.yaml", r.site.Read("hookonce.yaml")+"    serial: body:customer\n")
		// So at least one group has a run at work, and others behind it, through the kills.
		release := r.target.hold(try{orderedKey(0, 0, 0), 1})
		stop := r.sendSequences()
		n := rounds(5, 100)
		r.killUnderLoad(n)
		release()
		stop()
		r.verify(n)
		r.t.Logf("%d sequences were sent", len(r.sequences))
	})
}

// sendSequences has two senders go from customer to customer together, each with a few jobs in
// turn. A kill holds up the groups that it finds at work, so there must always be new ones.
func (r *trial) sendSequences() (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var sending sync.WaitGroup
	sending.Go(func() {
		for customer := 0; ctx.Err() == nil; customer++ {
			sequences := make([]history.Sequence, 2)
			var both sync.WaitGroup
			for sender := range sequences {
				both.Go(func() { sequences[sender] = r.sendSequence(customer, sender) })
			}
			both.Wait()
			r.sequences = append(r.sequences, sequences...)
			time.Sleep(40 * time.Millisecond)
		}
	})
	r.t.Cleanup(sending.Wait)
	return func() {
		cancel()
		sending.Wait()
	}
}

func (r *trial) sendSequence(customer, sender int) (s history.Sequence) {
	for n := range 3 {
		key := orderedKey(customer, sender, n)
		r.load.insist(key)
		s.Group = customerOf(key)
		s.Keys = append(s.Keys, key)
	}
	return s
}

func TestOrderCheckFailsForAFlowThatIsNotSerial(t *testing.T) {
	t.Parallel()
	r := newTrial(t, newSQLite(t))
	r.hurry()
	first, second := orderedKey(0, 0, 0), orderedKey(0, 0, 1)
	r.sequences = []history.Sequence{{Group: customerOf(first), Keys: []string{first, second}}}
	node := r.start()
	r.target.hold(try{first, 1})
	r.load.mustAccept(node, first)
	r.target.await(try{first, 1})
	r.load.mustAccept(node, second)
	r.target.await(try{second, 1})
	r.kill(node)
	r.start()

	h, _ := r.history()
	if got := h.Check(); len(got) != 1 || got[0].Kind != history.SideBySide || got[0].Key != second {
		t.Errorf("got %v, want only %s: %s", got, second, history.SideBySide)
	}
}
