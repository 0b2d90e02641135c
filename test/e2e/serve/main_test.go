// Package serve tests, on the built binary, the server itself: listening, secrets, reloading, monitoring and stopping.
package serve

import (
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
