package fault

import (
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/test/rig"
)

// The store is away for longer than a node may be silent, and the node that has less work gets
// through first. It must not take the other for dead, and so drop the other's flow or step.
func TestLongOutageDropsNoWorkOfANodeThatDiffers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lacksFrom string // The lesser node's configuration ends before this text.
		runsSteps bool
	}{
		"by a flow":      {lacksFrom: "flows:"},
		"by a last step": {lacksFrom: "      - {name: second", runsSteps: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newTrial(t, newPostgres(t))
			r.hurry()
			lesserConfig, _, _ := strings.Cut(r.site.Read("hookonce.yaml"), c.lacksFrom)
			r.site.Write("lesser.yaml", lesserConfig)
			_, fullProxy := r.startBehindProxy()
			db := r.db.open(t)
			rig.Eventually(t, "the first node to announce itself", func() bool {
				return scalar[int](t, db, `SELECT count(*) FROM nodes`) == 1
			})
			_, lesserProxy := r.startBehindProxy("--config", "lesser.yaml")
			r.load.begin()

			n := rounds(1, 3)
			for range n {
				r.awaitProgress()
				fullProxy.cut()
				lesserProxy.cut()
				time.Sleep(r.site.Scaled(45 * time.Second)) // A node may be silent for 30 s, and is looked at every 10 s.
				lesserProxy.leadTo(r.db.addr(t))
				if c.runsSteps {
					r.awaitProgress()
				} else {
					r.awaitAcknowledged(20)
				}
				fullProxy.leadTo(r.db.addr(t))
			}
			r.awaitProgress()
			r.verify(n)
		})
	}
}
