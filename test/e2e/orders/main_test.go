// Package orders tests, on the built binary, the way from an order to a link: expectations, waits, the README and the demo.
package orders

import (
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
