// Package flows tests, on the built binary, flows and their steps, including the steps that outside workers pull.
package flows

import (
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
